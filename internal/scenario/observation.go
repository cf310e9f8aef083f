package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Observation is one line of a signature.
type Observation struct {
	Event   *EventMatch   `yaml:"event" action:"true" doc:"Such an event was recorded in this run."`
	Pod     *PodMatch     `yaml:"pod" action:"true" doc:"A pod is in that state now."`
	Object  *ObjectMatch  `yaml:"object" action:"true" doc:"The expression is true of an object now."`
	Ready   *ReadyMatch   `yaml:"ready" action:"true" doc:"Each such object is rolled out or has completed, as kstatus judges it."`
	Journal *JournalMatch `yaml:"journal" action:"true" doc:"A journal has such a line."`
	Log     *LogMatch     `yaml:"log" action:"true" doc:"A container's log has such a line."`
	Step    *StepMatch    `yaml:"step" action:"true" doc:"That step ended so."`
	HTTP    *HTTPMatch    `yaml:"http" action:"true" doc:"A GET from inside the cluster gets that answer now."`
	Metric  *MetricMatch  `yaml:"metric" action:"true" doc:"A component or pod has such a series now."`
	Traffic *TrafficMatch `yaml:"traffic" action:"true" doc:"The expression is true of a traffic step's requests so far."`
	AnyOf   []Observation `yaml:"anyOf" action:"true" doc:"One of these holds."`

	For    Duration `yaml:"for" doc:"It holds this long without a break."`
	Absent bool     `yaml:"absent" doc:"It does not hold, up to the end of for."`
	Ever   bool     `yaml:"ever" doc:"Some recorded state did, however briefly."`
	Count  int      `yaml:"count" doc:"At least so many."`
	AtOnce *bool    `yaml:"atOnce" doc:"With ever and a count of objects: whether so many must match at one time."`
	Since  string   `yaml:"since" doc:"Counted from the start of that step."`
	Position
}

// EventMatch matches events.
type EventMatch struct {
	Object    string `yaml:"object" doc:"KIND or KIND/NAME; * in the name matches anything."`
	Selector  string `yaml:"selector" doc:"With object: the labels that it has."`
	Namespace string `yaml:"namespace"`
	Type      string `yaml:"type" enum:"Normal,Warning"`
	Reason    string `yaml:"reason"`
	Message   string `yaml:"message" pattern:"true" doc:"An unanchored RE2 expression."`
}

// PodMatch matches pods.
type PodMatch struct {
	Name      string `yaml:"name" doc:"* matches anything."`
	Selector  string `yaml:"selector" doc:"A label selector, such as app=web."`
	Namespace string `yaml:"namespace"`
	Phase     string `yaml:"phase" enum:"Pending,Running,Succeeded,Failed,Unknown"`
	Ready     *bool  `yaml:"ready" doc:"Its Ready condition."`
	Waiting   string `yaml:"waiting" doc:"The reason for which one of its containers is waiting."`
}

// ObjectMatch matches objects of any kind.
type ObjectMatch struct {
	Ref       string `yaml:"ref" required:"true" doc:"KIND or KIND/NAME; * in the name matches anything."`
	Selector  string `yaml:"selector"`
	Namespace string `yaml:"namespace"`
	CEL       string `yaml:"cel" doc:"An expression over self. Without one, the object must exist."`
}

// ReadyMatch matches objects of any kind that are ready.
type ReadyMatch struct {
	Ref       string `yaml:"ref" required:"true" shorthand:"true" doc:"KIND or KIND/NAME; * in the name matches anything."`
	Selector  string `yaml:"selector"`
	Namespace string `yaml:"namespace"`
}

// JournalMatch matches journal lines.
type JournalMatch struct {
	Unit    string `yaml:"unit" doc:"A systemd unit or syslog tag, such as kubelet."`
	Node    string `yaml:"node" doc:"Default: any node."`
	Sidecar string `yaml:"sidecar"`
	Message string `yaml:"message" required:"true" pattern:"true" doc:"An unanchored RE2 expression."`
}

// LogMatch matches container log lines.
type LogMatch struct {
	Pod       string `yaml:"pod" doc:"NAME, in which * matches anything, or a workload such as deployment/NAME."`
	Selector  string `yaml:"selector" doc:"Picks pods by their labels."`
	Sidecar   string `yaml:"sidecar"`
	Namespace string `yaml:"namespace"`
	Container string `yaml:"container"`
	Message   string `yaml:"message" required:"true" pattern:"true" doc:"An unanchored RE2 expression."`
}

// StepMatch matches the end of a step.
type StepMatch struct {
	Name     string `yaml:"name" required:"true"`
	ExitCode *int   `yaml:"exitCode" doc:"1 for a request that the API server rejected."`
	Output   string `yaml:"output" pattern:"true" doc:"An unanchored RE2 expression."`
	Warning  string `yaml:"warning" pattern:"true" doc:"An unanchored RE2 expression for one of the API server's warnings."`
}

// PodName is the pattern for the names of its pods.
func (m LogMatch) PodName() string { return podSubject(m.Pod, "", "").Ref.Name }

// ByLine says whether, of a step in the background, it asks about each line as it is printed and not about the end.
func (m StepMatch) ByLine() bool { return m.Output != "" && m.ExitCode == nil }

// needs has a row for each kind of observation. It says, once, what must be recorded to answer it.
// The checks, the recorder and the judge all read that.
var needs = map[string]func(Observation) Need{
	"event": func(o Observation) Need {
		object := Subject{Ref: ParseRef(o.Event.Object), Namespace: o.Event.Namespace, Selector: o.Event.Selector}
		return Need{Source: Events, Subject: object, Pattern: o.Event.Message}
	},
	"pod": func(o Observation) Need {
		pod := Subject{Ref: Ref{Kind: "pod", Name: o.Pod.Name}, Namespace: o.Pod.Namespace, Selector: o.Pod.Selector}
		return Need{Source: Objects, Subject: pod}
	},
	"object": func(o Observation) Need {
		object := Subject{Ref: ParseRef(o.Object.Ref), Namespace: o.Object.Namespace, Selector: o.Object.Selector}
		return Need{Source: Objects, Subject: object, ManagedFields: strings.Contains(o.Object.CEL, "managedFields")}
	},
	"ready": func(o Observation) Need {
		object := Subject{Ref: ParseRef(o.Ready.Ref), Namespace: o.Ready.Namespace, Selector: o.Ready.Selector}
		return Need{Source: Objects, Subject: object}
	},
	"journal": func(o Observation) Need {
		if o.Journal.Sidecar != "" {
			return Need{Source: SidecarJournal, Machine: o.Journal.Sidecar, Pattern: o.Journal.Message}
		}
		return Need{Source: NodeJournal, Machine: o.Journal.Node, Pattern: o.Journal.Message}
	},
	"log": func(o Observation) Need {
		if o.Log.Sidecar != "" {
			return Need{Source: SidecarLog, Machine: o.Log.Sidecar, Pattern: o.Log.Message}
		}
		pod := podSubject(o.Log.Pod, o.Log.Selector, o.Log.Namespace)
		pod.Container = o.Log.Container
		return Need{Source: PodLogs, Subject: pod, Pattern: o.Log.Message}
	},
	"step": func(o Observation) Need {
		if o.Step.Warning != "" {
			return Need{Source: StepWarnings, Step: o.Step.Name, Pattern: o.Step.Output}
		}
		return Need{Source: StepEnds, Step: o.Step.Name, Pattern: o.Step.Output}
	},
	"http":    httpNeed,
	"metric":  metricNeed,
	"traffic": func(o Observation) Need { return Need{Source: Requests, Step: o.Traffic.Step} },
}

// ObservationActions lists the kinds of observation, apart from anyOf.
func ObservationActions() []string {
	return slices.DeleteFunc(ActionKeys(reflect.TypeFor[Observation]()), func(key string) bool { return key == "anyOf" })
}

// Action is the key that says what is observed.
func (o Observation) Action() string { return ActionsOf(o)[0] }

// Need says what must be recorded to answer the observation. An anyOf needs nothing of its own.
func (o Observation) Need() Need {
	if len(o.AnyOf) > 0 {
		return Need{}
	}
	return needs[o.Action()](o)
}

// Bare is the observation without its modifiers.
func (o Observation) Bare() Observation {
	o.For, o.Absent, o.Ever, o.Count, o.AtOnce, o.Since = 0, false, false, 0, nil, ""
	return o
}

func flatten(observations []Observation) []Observation {
	var all []Observation
	for _, o := range observations {
		all = append(append(all, o), flatten(o.AnyOf)...)
	}
	return all
}

// String gives the observation on one line, much as it was written.
func (o Observation) String() string {
	return strings.TrimSuffix(strings.TrimPrefix(describe(reflect.ValueOf(o)), "{"), "}")
}

func describe(value reflect.Value) string {
	var parts []string
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Struct:
		for _, field := range FieldsOf(value.Type()) {
			if member := value.FieldByIndex(field.Index); !member.IsZero() {
				parts = append(parts, field.Key+": "+describe(member))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case reflect.Slice:
		for _, item := range value.Seq2() {
			parts = append(parts, describe(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Map:
		for key, item := range value.Seq2() {
			parts = append(parts, describe(key)+": "+describe(item))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return oneLine(fmt.Sprint(value))
	}
}
