package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// podSelectors are the kinds whose spec.selector picks pods. kubectl takes them where it takes a pod.
var podSelectors = strings.Fields("Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job Service")

// podSubject reads NAME, pod/NAME, or a workload such as deployment/web.
func podSubject(text, selector, namespace string) Subject {
	pods := Subject{Ref: Ref{Kind: "pod", Name: text}, Selector: selector, Namespace: namespace}
	switch ref := ParseRef(text); {
	case ref.Name == "":
	case ref.IsKind("Pod"):
		pods.Ref.Name = ref.Name
	case ref.BuiltIn() && slices.ContainsFunc(podSelectors, ref.IsKind):
		pods.Ref.Name, pods.Owner = "", ref
	}
	return pods
}

// DeploymentOf names the Deployment that has made a pod, as deployment/NAME.
func DeploymentOf(pod metav1.Object) (name string, found bool) {
	owner, hash := metav1.GetControllerOf(pod), pod.GetLabels()["pod-template-hash"]
	if owner == nil || owner.Kind != "ReplicaSet" || hash == "" {
		return "", false
	}
	return "deployment/" + strings.TrimSuffix(owner.Name, "-"+hash), true
}

// WorkloadOf names what a pod belongs to, such as deployment/web, or is empty.
func WorkloadOf(pod metav1.Object) string {
	if deployment, found := DeploymentOf(pod); found {
		return deployment
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

// Disowns says whether a pod of that workload is none of the subject's, whatever its labels. A workload's selector may
// pick another's pods too, such as a canary's.
func (s Subject) Disowns(workload string) bool {
	kind, name, hasOne := strings.Cut(workload, "/")
	ownsPods := slices.ContainsFunc([]string{"Deployment", "StatefulSet", "DaemonSet", "Job"}, s.Owner.IsKind)
	return hasOne && ownsPods && kind != "replicaset" && (!s.Owner.IsKind(kind) || s.Owner.Name != name)
}

// PodSelector reads the selector of a workload or a Service. One that has none selects nothing.
func PodSelector(object []byte) (labels.Selector, error) {
	var plain struct {
		Spec struct{ Selector map[string]string }
	}
	if json.Unmarshal(object, &plain) == nil {
		if len(plain.Spec.Selector) == 0 {
			return labels.Nothing(), nil
		}
		return labels.SelectorFromSet(plain.Spec.Selector), nil
	}
	var structured struct {
		Spec struct{ Selector *metav1.LabelSelector }
	}
	if err := json.Unmarshal(object, &structured); err != nil {
		return nil, fmt.Errorf("reading spec.selector: %w", err)
	}
	return metav1.LabelSelectorAsSelector(structured.Spec.Selector)
}

// Routing is what a Service's spec says of which pods get a client's requests.
type Routing struct {
	SessionAffinity       string `json:"sessionAffinity"`
	InternalTrafficPolicy string `json:"internalTrafficPolicy"`
	TrafficDistribution   string `json:"trafficDistribution"`
}

// Pins says whether one client may never reach some of the pods. It takes the node of each.
func (r Routing) Pins(nodes []string) bool {
	isSpread := slices.ContainsFunc(nodes, func(node string) bool { return node != nodes[0] })
	return len(nodes) > 1 && r.SessionAffinity == "ClientIP" ||
		isSpread && (r.InternalTrafficPolicy == "Local" || r.TrafficDistribution != "")
}
