package inert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
)

var (
	podProgress = regexp.MustCompile(`\bstatus\b|nodeName`)
	readiness   = regexp.MustCompile(`(?i)ready|available|addresses`)
	refusal     = regexp.MustCompile(`(?i)security ?policy|forbidden|FailedCreate`)
	// replicaCount finds a comparison of spec.replicas, or of a counter such as readyReplicas, with a number.
	replicaCount = regexp.MustCompile(`([rR])eplicas\s*([<>=!]=?)\s*(?:int\()?"?(\d+)`)

	workloads = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"}
)

// concerns says whether a question is about how a pod or a Job is doing: itself, or through its workload or Service.
func concerns(r *Run, o *object, q question) bool {
	if q.Source == scenario.Objects && !q.reads(podProgress) || !q.inPlaceOf(o) {
		return false
	}
	if q.Source == scenario.Events && q.Ref.Kind == "" {
		return slices.ContainsFunc(o.events, q.matchesWarning)
	}
	ref := cmp.Or(q.Owner, q.Ref)
	if slices.ContainsFunc(workloads, ref.IsKind) {
		return o.is(ref) || scenario.MatchName(cmp.Or(ref.Name, "*")+"-*", o.ref.Name)
	}
	if ref.IsKind("Service") && q.Source != scenario.Objects {
		return slices.ContainsFunc(r.all(), func(service *object) bool {
			selector := labels.SelectorFromSet(service.Spec.Selector)
			return service.is(ref) && !selector.Empty() && selector.Matches(labels.Set(o.Metadata.Labels))
		})
	}
	return q.picks(o)
}

// concernsReadiness is concerns for a pod that runs, and never gets ready.
func concernsReadiness(r *Run, pod *object, q question) bool {
	throughService := q.Source == scenario.Probes && q.Ref.IsKind("Service")
	return (throughService || q.Source == scenario.Objects && q.reads(readiness)) && concerns(r, pod, q)
}

func holdsUpItsPods(r *Run, claim *object, q question) bool {
	return slices.ContainsFunc(r.all(), func(pod *object) bool {
		mounts := slices.ContainsFunc(pod.Spec.Volumes, func(v volume) bool {
			return cmp.Or(v.PersistentVolumeClaim.ClaimName, pod.ref.Name+"-"+v.Name) == claim.ref.Name
		})
		return mounts && pod.namespace == claim.namespace && pod.Spec.NodeName == "" && concerns(r, pod, q)
	})
}

// scales says whether a question is about the number of replicas that an autoscaler is there to set. That those
// which there are have come up is not.
func scales(r *Run, autoscaler *object, q question) bool {
	to := autoscaler.Spec.ScaleTargetRef
	at := slices.IndexFunc(r.all(), func(o *object) bool {
		return o.kind == to.Kind && o.ref.Name == to.Name && o.namespace == autoscaler.namespace
	})
	if at < 0 || !q.inPlaceOf(autoscaler) {
		return false
	}
	target := r.all()[at]
	if q.line.Pod != nil {
		return q.line.Count > target.Spec.Replicas && slices.ContainsFunc(r.all(), func(pod *object) bool {
			return q.picks(pod) && strings.HasPrefix(pod.ref.Name, to.Name+"-")
		})
	}
	if q.Source == scenario.Events && strings.Contains(q.text, "Rescale") {
		return true
	}
	comparisons := replicaCount.FindAllStringSubmatch(q.text, -1)
	return q.picks(target) && slices.ContainsFunc(comparisons, func(match []string) bool {
		number, _ := strconv.Atoi(match[3]) // it is digits
		isDesired, operator := match[1] == "r", match[2]
		beyond := number > target.Spec.Replicas || number == target.Spec.Replicas && operator == ">"
		return beyond || isDesired && (q.lasting || !q.holds)
	})
}

func refusesPods(_ *Run, _ *object, q question) bool {
	return (q.Source == scenario.StepEnds || q.Source == scenario.Events) && refusal.MatchString(q.text+q.Pattern)
}

// carriesTraffic says whether a question may be about what gets through to or from a pod.
func carriesTraffic(_ *Run, policy *object, q question) bool {
	return q.inPlaceOf(policy) && (q.inPod || q.line.HTTP != nil || q.Source == scenario.PodLogs)
}
