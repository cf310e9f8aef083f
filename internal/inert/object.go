package inert

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// object is what the table reads of any kind.
type object struct {
	ref             scenario.Ref
	kind, namespace string
	events          []timeline.Event
	hasStatus, gone bool

	Metadata struct{ Labels, Annotations map[string]string }
	Spec     struct {
		Type, SignerName, ManagedBy  string
		SchedulerName, NodeName      string
		StorageClassName, VolumeName string
		Replicas                     int
		ScaleTargetRef               struct{ Kind, Name string }
		// Selector is a Service's.
		Selector       map[string]string
		ReadinessGates []gate
		ResourceClaims []struct{}
		Volumes        []volume
		Metrics        []struct{ Type string }
	}
	Status struct {
		LoadBalancer                    struct{ Ingress []struct{} }
		Conditions                      []condition
		Parents                         []struct{}
		Allocation                      *struct{}
		Certificate                     string
		CurrentCPUUtilizationPercentage *int
	}
}

type gate struct{ ConditionType string }

type condition struct{ Type, Status string }

type volume struct {
	Name                  string
	PersistentVolumeClaim struct{ ClaimName string }
}

// key is an object's identity.
type key struct{ group, kind, namespace, name string }

func newObject(k key, state []byte) *object {
	o := &object{kind: k.kind, namespace: k.namespace}
	o.ref = scenario.Ref{Kind: strings.ToLower(k.kind), Group: k.group, Name: k.name}
	var raw struct{ Status map[string]json.RawMessage }
	// A field that has another type in this kind is passed over, and an object that only events tell of has no state.
	_ = json.Unmarshal(state, o)
	_ = json.Unmarshal(state, &raw)
	o.hasStatus = len(raw.Status) > 0
	return o
}

func objectOf(m scenario.Manifest) *object {
	body, _ := m.Body.JSON() // checked on loading
	return newObject(key{scenario.GroupOf(m.APIVersion), m.Kind, m.Home, m.Name}, body)
}

func (o *object) String() string { return o.ref.Kind + "/" + o.ref.Name }

// condition returns the status of one, or nothing.
func (o *object) condition(name string) string {
	if at := slices.IndexFunc(o.Status.Conditions, func(c condition) bool { return c.Type == name }); at >= 0 {
		return o.Status.Conditions[at].Status
	}
	return ""
}

func (o *object) hasKnownCondition() bool {
	return slices.ContainsFunc(o.Status.Conditions, func(c condition) bool { return c.Status != "Unknown" })
}

// hasMetrics is for an autoscaler. autoscaling/v1 has its conditions in an annotation.
func (o *object) hasMetrics() bool {
	annotated := o.Metadata.Annotations["autoscaling.alpha.kubernetes.io/conditions"]
	return o.condition("ScalingActive") == "True" || o.Status.CurrentCPUUtilizationPercentage != nil ||
		strings.Contains(annotated, "ValidMetricFound")
}

// wantsCustomMetrics says whether an autoscaler goes by more than processors and memory.
func (o *object) wantsCustomMetrics() bool {
	annotated := o.Metadata.Annotations["autoscaling.alpha.kubernetes.io/metrics"]
	return slices.ContainsFunc([]string{"Pods", "Object", "External"}, func(kind string) bool {
		return slices.Contains(o.Spec.Metrics, struct{ Type string }{kind}) || strings.Contains(annotated, `"`+kind+`"`)
	})
}
