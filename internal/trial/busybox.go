package trial

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

var pulledImage = regexp.MustCompile(`image "([^"]+)"`)

// noteBusybox notes each name under which a pod has got the stand-in. Only the kubelet knows them all.
func (t *Trial) noteBusybox(event *timeline.Event) {
	if event.Reason != "Pulled" || t.config.Scenario.Shares() && event.Namespace != t.env.Namespace {
		return
	}
	info, match := t.config.Cluster.Info(), pulledImage.FindStringSubmatch(event.Message)
	if match == nil || info.BusyboxStandIn == "" {
		return
	}
	version := scenario.BusyboxVersion(match[1])
	isLoaded := func(name string) bool { return scenario.BusyboxVersion(scenario.StoredImage(name)) == version }
	if version == "" || slices.ContainsFunc(info.Images, isLoaded) {
		return
	}
	note := fmt.Sprintf("busybox%s is stood in for by %s", version, info.BusyboxStandIn)
	if !slices.Contains(t.standIns, note) {
		t.standIns = append(t.standIns, note)
	}
}
