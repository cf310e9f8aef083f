package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/relapse-project/relapse/internal/probe"
)

// whyUntried says, by kind, what a comparison does not do. Any other kind is only applied.
var whyUntried = map[string]string{
	"service":             "it has no TCP port in the cluster",
	"networkpolicy":       "relapse's own requests go past it",
	"poddisruptionbudget": "no pod of it was evicted",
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

// where says at which of the moments something was so.
func (c *comparison) where(so func(*Behaviour) bool) string {
	var met []string
	always := true
	for _, moment := range c.all {
		switch {
		case moment.interim:
		case so(moment):
			met = append(met, cmp.Or(moment.when, "on the first release"))
		default:
			always = false
		}
	}
	switch {
	case !always && c.to.move == "":
		return "on only one release"
	case !always:
		return "only " + strings.Join(met, " and ")
	case c.ownRelease():
		return "on each release, and after the rollback"
	}
	return "on each release"
}

// coverage lists what was exercised on all sides, and each manifest that was not.
func (c *comparison) coverage() {
	tried := c.triedWorkloads()
	for _, group := range keysOf(tried) {
		for _, n := range used(group, c.to.allPods(group)) {
			if c.to.installed[n] != nil && c.to.objects[n] != nil {
				tried[n] = cmp.Or(tried[n], "was used by "+group.object)
			}
		}
	}
	for n, stored := range c.to.objects {
		if n.kind() == "poddisruptionbudget" && slices.ContainsFunc(c.to.evicted, stored.selects) {
			tried[n] = "was asked before each eviction"
		}
	}
	maps.Copy(tried, c.requested)
	for _, n := range keysOf(tried) {
		c.Tried = append(c.Tried, fmt.Sprintf("%s: %s", n, tried[n]))
	}
	c.triedSteps()
	for _, n := range namesOf(keysOf(c.from.installed), keysOf(c.to.installed)) {
		if tried[n] == "" && !c.to.ownsPods(n) && !c.to.traffic.knows(n) {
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

func (c *comparison) triedWorkloads() map[name]string {
	tried := map[name]string{}
	for n, to := range c.to.fates {
		where := c.where(func(b *Behaviour) bool { return b.fates[n].outcome != idle })
		switch from := c.from.fates[n]; {
		case from.outcome == idle || from.bad() && to.bad(), c.to.isTest(n):
		case from.outcome != to.outcome:
			tried[n] = "was started " + where
		case to.outcome == completed && c.keptPod(n):
		case to.outcome == completed:
			tried[n] = "completed " + where
		case c.to.move != probe.UpgradeStep, len(c.to.pods[n]) == 0:
			tried[n] = "was ready " + where
		case c.keptPod(n):
			tried[n] = "was ready " + where
			c.Untried = append(c.Untried, fmt.Sprintf("%s: a pod of it did not have to start on the new release", n))
		default:
			tried[n] = "was drained, and became ready again " + where
		}
	}
	for n, run := range c.to.answers {
		if strings.HasPrefix(n.object, runOf) && !run.Unfinished && c.from.answers[n].step != "" {
			where := c.where(func(b *Behaviour) bool { return b.answers[n].step != "" })
			tried[name{"cronjob/" + n.own(), n.namespace}] = "ran once " + where
		}
	}
	return tried
}

// keptPod says whether a workload's latest pods are, in part, still those from before the move.
func (c *comparison) keptPod(n name) bool {
	before, now := c.from.allPods(n), c.to.pods[n]
	isOld := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(before, func(old *corev1.Pod) bool { return old.UID == pod.UID })
	}
	if c.to.fates[n].outcome == completed { // one new run is enough
		return c.to.move != "" && len(slices.DeleteFunc(c.to.allPods(n), isOld)) == 0
	}
	return slices.ContainsFunc(now, isOld)
}

// triedSteps adds what is about the application as a whole. A deployment alone exercises nothing.
func (c *comparison) triedSteps() {
	if slices.ContainsFunc(c.all, func(b *Behaviour) bool { return b.tested }) {
		c.Tried = append(c.Tried, "chart: its tests ran "+c.where(func(b *Behaviour) bool { return b.tested }))
	}
	if len(c.Tried) > 0 && c.to.deployed {
		always := c.where(func(*Behaviour) bool { return true })
		c.Tried = append(c.Tried, "application: was deployed, with any hooks, "+always)
	}
}

func (s *Behaviour) isTest(n name) bool {
	return slices.ContainsFunc(s.allPods(n), func(pod *corev1.Pod) bool {
		return strings.Contains(pod.Annotations["helm.sh/hook"], "test")
	})
}

// selects says whether a budget is about a pod.
func (o *object) selects(pod *corev1.Pod) bool {
	var budget policyv1.PodDisruptionBudget
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &budget) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	inPlace := budget.Namespace == pod.Namespace || budget.Namespace == ownNamespace
	return err == nil && inPlace && selector.Matches(labels.Set(pod.Labels))
}

func (c *comparison) whyUntried(n name) string {
	switch {
	case c.to.answers[name{runOf + n.own(), n.namespace}].Unfinished && n.kind() == "cronjob":
		return "its Job was still running after --timeout"
	case c.from.answers[n].Rejected+c.to.answers[n].Rejected != "":
		return "it was rejected"
	case c.from.installed[n] == nil || c.to.installed[n] == nil:
		return "only one release was given it"
	case c.from.fates[n].bad() || c.to.fates[n].bad():
		return "it does not work"
	case c.from.fates[n].outcome == completed && c.to.move != "":
		return "it ran only once, at the install"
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
