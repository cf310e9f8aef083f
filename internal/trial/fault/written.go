package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// writtenFile is the witness of `write`. What others then do to the file is their answer to the fault, and no lapse.
type writtenFile struct {
	in *Injector
	nodeFile
	// named is the path before its links were followed.
	named string
	// modified is the time that the write gave the file.
	modified string
	seen     sighting
}

// timesScript prints when a file was last read and changed, whether it is new, and whether reading is not noted.
const timesScript = `stat -c '%.9X %.9Y' "$1" 2>/dev/null || echo gone gone
if [ -e "$2.absent" ]; then echo new; fi
if findmnt -n -o OPTIONS -T "$1" | grep -q noatime; then echo noatime; fi`

func (w *writtenFile) times(ctx context.Context) (read, modified string, facts []string, err error) {
	text, err := runScript(ctx, w.node, timesScript, w.path, w.backup)
	fields := strings.Fields(text)
	if err != nil {
		return "", "", nil, err
	} else if len(fields) < 2 {
		return "", "", nil, fmt.Errorf("the times of %s are %q", w.path, text)
	}
	return fields[0], fields[1], fields[2:], nil
}

func (w *writtenFile) stamp(ctx context.Context) (err error) {
	_, w.modified, _, err = w.times(ctx)
	return err
}

func (w *writtenFile) look(ctx context.Context) (sighting, error) {
	if w.seen.met > 0 && !w.seen.unseen {
		return w.seen, nil
	}
	switch read, modified, facts, err := w.times(ctx); {
	case err != nil:
		return sighting{}, err
	case modified != w.modified, modified == "gone":
		w.seen = sighting{met: 1, text: "left a file that something then replaced or removed"}
	case len(read) == len(modified) && read > modified:
		w.seen = sighting{met: 1, text: "left a file that was then read"}
	case slices.Contains(facts, "noatime"):
		w.seen = sighting{met: 1, unseen: true, text: "left a file whose filesystem does not tell whether it was read"}
	case slices.Contains(facts, "new") && w.isInVolume(ctx): // a pod may only test whether it is there
		w.seen = sighting{met: 1, unseen: true, text: "left a new file in a pod's volume"}
	default:
		w.seen = sighting{text: "left a file that nothing has read", advice: pathAdvice}
	}
	return w.seen, nil
}

func (w *writtenFile) isInVolume(ctx context.Context) bool {
	if within(w.path, "/var/lib/kubelet/pods") || within(w.path, "/var/lib/relapse-volumes") {
		return true
	}
	if !w.in.hasAPI() {
		return false
	}
	pods, _ := w.in.ownPods(ctx) // the next look tries again
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.Spec.NodeName == w.node.Info().Name &&
			slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
				return v.HostPath != nil && (within(w.path, v.HostPath.Path) || within(w.named, v.HostPath.Path))
			})
	})
}
