package behaviour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// whyUntried says, by kind, what a comparison does not do. Any other kind is only applied.
var whyUntried = map[string]string{
	"service":             "no request was sent to it",
	"networkpolicy":       "no traffic was sent",
	"poddisruptionbudget": "no pod was evicted",
	"cronjob":             "it did not run",
	"deployment":          "it has no pod",
	"statefulset":         "it has no pod",
	"daemonset":           "it has no pod",
	"job":                 "it has no pod",
}

// references has the ends of the paths in a pod's spec that name an object, with its kind.
var references = map[string]string{
	"configMap.name": "configmap", "configMapRef.name": "configmap", "configMapKeyRef.name": "configmap",
	"secret.name": "secret", "secretRef.name": "secret", "secretKeyRef.name": "secret", "secretName": "secret",
	"claimName": "persistentvolumeclaim", "serviceAccountName": "serviceaccount",
}

// coverage lists what was exercised on both sides, and each manifest that was not.
func (c *comparison) coverage() {
	where, tried := "on each release", map[name]string{}
	if c.upgrade {
		where = "before and after the upgrade"
	}
	for n, to := range c.to.fates {
		switch from := c.from.fates[n]; {
		case from.outcome == idle || from.bad() && to.bad():
		case from.outcome == completed && c.upgrade: // it did not run again
		case from.outcome != to.outcome:
			tried[n] = "was started " + where
		case to.outcome == completed:
			tried[n] = "completed " + where
		default:
			tried[n] = "was ready " + where
		}
	}
	for _, group := range keysOf(tried) {
		for _, n := range used(group, slices.Concat(c.to.pods[group], c.to.ended[group])) {
			if c.to.installed[n] != nil {
				tried[n] = cmp.Or(tried[n], "was used by "+group.object)
			}
		}
	}
	for _, n := range keysOf(tried) {
		c.Tried = append(c.Tried, fmt.Sprintf("%s: %s", n, tried[n]))
	}
	for _, n := range namesOf(keysOf(c.from.installed), keysOf(c.to.installed)) {
		if tried[n] == "" && !c.to.ownsPods(n) {
			c.Untried = append(c.Untried, fmt.Sprintf("%s: %s", n, c.whyUntried(n)))
		}
	}
	for _, n := range keysOf(c.to.objects) {
		if c.to.objects[n].ambiguous {
			c.Untried = append(c.Untried, n.String()+": several have random names, so their fields were not compared")
		}
	}
	for _, hook := range c.to.hooksLeftOut {
		object, events, _ := strings.Cut(hook, " ")
		c.Untried = append(c.Untried, fmt.Sprintf("%s: hooks for %s are not run", object, strings.Trim(events, "[]")))
	}
}

func (c *comparison) whyUntried(n name) string {
	switch {
	case c.from.answers[n].Rejected+c.to.answers[n].Rejected != "":
		return "it was rejected"
	case c.from.installed[n] == nil || c.to.installed[n] == nil:
		return "only one release was given it"
	case c.from.fates[n].bad() || c.to.fates[n].bad():
		return "it does not work"
	case c.from.fates[n].outcome == completed && c.upgrade:
		return "it ran only before the upgrade"
	}
	for _, line := range c.to.inert {
		if why, found := strings.CutPrefix(line, n.object+": "); found {
			return why
		}
	}
	return cmp.Or(whyUntried[n.kind()], "it was only applied")
}

// used lists the objects that pods name.
func used(group name, pods []*corev1.Pod) (names []name) {
	for _, pod := range pods {
		spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod.Spec) // it is an API type
		values := map[string]string{}
		flatten("spec", spec, values)
		for path, value := range values {
			for end, kind := range references {
				if strings.HasSuffix(path, "."+end) {
					names = append(names, name{kind + "/" + value, group.namespace})
				}
			}
		}
	}
	return names
}
