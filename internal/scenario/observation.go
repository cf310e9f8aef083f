package scenario

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// Observation is one line of a signature.
type Observation struct {
	Event   *EventMatch   `yaml:"event" action:"true" doc:"Such an event was recorded in this run."`
	Pod     *PodMatch     `yaml:"pod" action:"true" doc:"A pod is in that state now."`
	Object  *ObjectMatch  `yaml:"object" action:"true" doc:"The expression is true of an object now."`
	Journal *JournalMatch `yaml:"journal" action:"true" doc:"A journal has such a line."`
	Log     *LogMatch     `yaml:"log" action:"true" doc:"A container's log has such a line."`
	Step    *StepMatch    `yaml:"step" action:"true" doc:"That step ended so."`
	AnyOf   []Observation `yaml:"anyOf" action:"true" doc:"One of these holds."`

	For    Duration `yaml:"for" doc:"It holds this long without a break."`
	Absent bool     `yaml:"absent" doc:"It does not hold, up to the end of for."`
	Ever   bool     `yaml:"ever" doc:"Some recorded state did, however briefly."`
	Count  int      `yaml:"count" doc:"At least so many."`
	Since  string   `yaml:"since" doc:"Counted from the start of that step."`
	Position
}

// EventMatch matches events.
type EventMatch struct {
	Object    string `yaml:"object" doc:"KIND or KIND/NAME; * in the name matches anything."`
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

// JournalMatch matches journal lines.
type JournalMatch struct {
	Unit    string `yaml:"unit" doc:"A systemd unit or syslog tag, such as kubelet."`
	Node    string `yaml:"node" doc:"Default: any node."`
	Sidecar string `yaml:"sidecar"`
	Message string `yaml:"message" required:"true" pattern:"true" doc:"An unanchored RE2 expression."`
}

// LogMatch matches container log lines.
type LogMatch struct {
	Pod       string `yaml:"pod" doc:"* matches anything."`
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
}

// Message is the pattern of an event, journal or log line.
func (o Observation) Message() string {
	switch {
	case o.Event != nil:
		return o.Event.Message
	case o.Journal != nil:
		return o.Journal.Message
	case o.Log != nil:
		return o.Log.Message
	}
	return ""
}

// CompilePattern compiles a message: unanchored, and with a dot that crosses lines.
func CompilePattern(pattern string) (*regexp.Regexp, error) { return regexp.Compile("(?s)" + pattern) }

// LongestFor is the longest `for` among the observations.
func LongestFor(observations []Observation) time.Duration {
	var longest Duration
	for _, o := range flatten(observations) {
		longest = max(longest, o.For)
	}
	return time.Duration(longest)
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
		for _, field := range fieldsOf(value.Type()) {
			if member := value.FieldByIndex(field.Index); !member.IsZero() {
				parts = append(parts, field.key+": "+describe(member))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case reflect.Slice:
		for _, item := range value.Seq2() {
			parts = append(parts, describe(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return strings.Join(strings.Fields(fmt.Sprint(value)), " ")
	}
}
