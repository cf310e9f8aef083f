package bugreport

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/scenario"
)

const wholeNode = "node"

// components has the names by which reports know them.
var components = map[string]string{
	"kubelet": "kubelet", "containerd": "runtime", "etcd": "etcd", "kube-proxy": scenario.KubeProxy,
	"kube-apiserver": "apiserver", "apiserver": "apiserver", "api server": "apiserver", "api-server": "apiserver",
	"kube-scheduler": "scheduler", "scheduler": "scheduler",
	"kube-controller-manager": "controller-manager", "controller-manager": "controller-manager",
	"controller manager": "controller-manager",
	"node":               wholeNode, "worker node": wholeNode, "vm": wholeNode, "node/vm": wholeNode,
}

// Each of these is a whole sentence. One that says more has a detail that only a reader can carry out.
var (
	restartInWords = regexp.MustCompile(`^re(?:start|boot) (?:the )?([a-z/ -]+?)(?: service| process)?` +
		`(?: on (?:the|that|this) (?:worker )?node)?$`)
	deleteInWords = regexp.MustCompile(`^delete (?:the|this|that) ([a-z]+)$`)
	pauseInWords  = regexp.MustCompile(`^wait (?:for )?(?:about |around |~)?(\d{1,3}) ?(s|m)(?:ec|econd|in|inute)?s?$`)
	readyInWords  = regexp.MustCompile(`^wait (?:(?:for|until|till) )?(?:all )?(?:the |this )?pods? ` +
		`(?:to (?:be |become |come )?|is |are |becomes? )?(?:starts?|started|ready|running|up|up and running)$`)
	// doneAnyway is what each draft does.
	doneAnyway = regexp.MustCompile(`^(?:(?:create|start|set up) (?:an? )?(?:new )?(?:k8s |kubernetes |kind )?cluster|` +
		`(?:apply|create|deploy|use) (?:the |this |these )?(?:above |following )?(?:yaml files?|yamls?|manifests?)` +
		`(?: above| below| to (?:kubernetes|k8s|the cluster))?)$`)
	markup = strings.NewReplacer("`", "", "*", "")

	shortKinds = map[string]string{
		"pvc": "persistentvolumeclaim", "pv": "persistentvolume", "crd": "customresourcedefinition", "sts": "statefulset",
	}
)

// longestPause keeps the watch of two releases to a few minutes.
const longestPause = 3 * time.Minute

// readFirstWords carries over the first line of a paragraph, if that is a step by itself. It returns the rest.
func (r *reader) readFirstWords(content string, line int) (rest string, read bool) {
	if r.readWords(content, line) {
		return "", true
	}
	first, rest, _ := strings.Cut(content, "\n")
	return rest, strings.HasSuffix(strings.TrimSpace(first), ".") && r.readWords(first, line)
}

// readWords carries over a step in words if it can mean only one thing, and says whether it did.
func (r *reader) readWords(content string, line int) bool {
	words := strings.ToLower(strings.Join(strings.Fields(markup.Replace(content)), " "))
	words = strings.TrimRight(leadIn.ReplaceAllString(words, ""), ".: ")
	action := &Action{Line: line, aside: !r.inRecipe()}
	restart, pause := restartInWords.FindStringSubmatch(words), pauseInWords.FindStringSubmatch(words)
	switch deletion := deleteInWords.FindStringSubmatch(words); {
	case doneAnyway.MatchString(words), enabledByName.MatchString(content):
		return true
	case restart != nil && components[restart[1]] != "":
		action.Restart = components[restart[1]]
	case deletion != nil:
		action.Kubectl = []string{"delete", cmp.Or(shortKinds[deletion[1]], deletion[1])}
		action.unnamed = &Note{line, inWords(content)}
	case readyInWords.MatchString(words):
		action.Kubectl = slices.Clone(waitForPods)
	case pause != nil:
		count, _ := strconv.Atoi(pause[1]) // it has matched
		action.Sleep = time.Duration(count) * map[string]time.Duration{"s": time.Second, "m": time.Minute}[pause[2]]
		if action.Sleep == 0 || action.Sleep > longestPause {
			return false
		}
	default:
		return false
	}
	r.Actions, r.told = append(r.Actions, action), action
	return true
}

// dropIfSpelledOut removes the step in words before a block, if that block says how it is done. known counts the
// actions before the block.
func (r *reader) dropIfSpelledOut(known int) {
	if r.told == nil {
		return
	}
	spells := func(a *Action) bool {
		return r.told.Restart != "" && a.Restart != "" ||
			r.told.unnamed != nil && scenario.Kubectl(a.Kubectl).Verb() == "delete"
	}
	if slices.ContainsFunc(r.Actions[known:], spells) {
		r.Actions = slices.DeleteFunc(r.Actions, func(a *Action) bool { return a == r.told })
	}
	r.told = nil
}

// nameObjects gives "delete the pod" the one object that it can mean, or else leaves it out.
func (r *Report) nameObjects(manifests []scenario.Manifest) {
	r.Actions = slices.DeleteFunc(r.Actions, func(action *Action) bool {
		if action.unnamed == nil {
			return false
		}
		var meant []string
		for _, m := range manifests {
			selector, replicas := podsOf(m)
			switch kind := action.Kubectl[1]; {
			case strings.EqualFold(m.Kind, kind):
				meant, action.namespace = append(meant, m.Name), m.Namespace
			case kind != "pod" || selector == "":
			case replicas == 1:
				meant, action.namespace = append(meant, "--selector="+selector), m.Namespace
			default:
				meant = append(meant, "")
			}
		}
		if meant = slices.Compact(meant); len(meant) != 1 || meant[0] == "" {
			r.LeftOut = append(r.LeftOut, *action.unnamed)
			return true
		}
		// A finalizer may keep the object, which is often the bug.
		action.Kubectl = append(action.Kubectl, meant[0], "--timeout=45s")
		return false
	})
}
