package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The values of cluster.clock.
const (
	RealClock = "real"
	SkipClock = "skip"
)

// ClockFault sets a node's wall clock wrong.
type ClockFault struct {
	Offset Offset `yaml:"offset" required:"true" doc:"How far, such as -10m or 2h."`
}

// Offset is a difference between two clocks. It is no time to wait, so a time scale leaves it alone.
type Offset time.Duration

// UnmarshalText reads one that can be told from the delay of reading a clock, and that every program can hold.
func (o *Offset) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed.Abs() < time.Second || parsed.Abs() > 87600*time.Hour {
		return fmt.Errorf("%q is not an offset from 1s to 87600h, either way; write it like -10m or 48h", text)
	}
	*o = Offset(parsed)
	return nil
}

func (o Offset) String() string { return time.Duration(o).String() }

func describeClock(f Fault) string {
	if f.Clock.Offset < 0 {
		return "set the clock back by " + (-f.Clock.Offset).String()
	}
	return "set the clock ahead by " + f.Clock.Offset.String()
}

// SetsAClock says whether a fault sets a node's clock wrong.
func (s *Scenario) SetsAClock() bool {
	return slices.ContainsFunc(s.AllSteps(),
		func(step Step) bool { return step.Fault != nil && step.Fault.Clock != nil })
}

// beyondTheClock has the words by which a scenario shows that a cluster's own clock would change its answer.
var beyondTheClock = []struct {
	words  *regexp.Regexp
	reason string
}{
	{
		regexp.MustCompile(`(?:^|\s)-[acm](?:min|time)\s|\bstat\b.*%\.?\d*[WXYZwxyz]|\bdate\b.*\s-r\b|\b[acm]time\b`),
		"reads the time of a file, which does not jump",
	},
	{regexp.MustCompile(`\buptime\b|\betimes?\b`), "reads an age from the kernel, which does not jump"},
	{
		regexp.MustCompile(`\bSeccomp(?:_filters)?\b|\bTracerPid\b|\b(?:SYS_PTRACE|strace|gdb|dlv)\b`),
		"would notice that its processes are traced",
	},
}

// NeedsRealClock says why the cluster's clock must not skip, or is empty.
func (s *Scenario) NeedsRealClock() string {
	if s.HasCommand() {
		return "your command runs on the host's clock"
	}
	var texts []string
	for _, side := range s.Sidecars {
		texts = append(texts, strings.Join(side.Command, " "))
	}
	for _, step := range s.AllSteps() {
		if texts = append(texts, strings.Join(step.texts(), " "), strings.Join(step.Kubectl, " ")); step.Exec != nil {
			texts = append(texts, strings.Join(step.Exec.Command, " "))
		}
		for _, m := range step.Manifests {
			if m.Kind != "CustomResourceDefinition" { // its descriptions are prose
				texts = append(texts, commandsIn(m.Body.node)...)
			}
		}
	}
	for _, beyond := range beyondTheClock {
		for _, text := range texts {
			if found := beyond.words.FindString(text); found != "" {
				return fmt.Sprintf("the scenario has %.40q, so it %s", strings.TrimSpace(found), beyond.reason)
			}
		}
	}
	return ""
}

// commandsIn returns each text of a manifest, and each list of words as one line.
func commandsIn(node *yaml.Node) (texts []string) {
	if node == nil {
		return nil
	}
	var words []string
	for _, child := range node.Content {
		switch {
		case child.Kind != yaml.ScalarNode:
			texts = append(texts, commandsIn(child)...)
		case node.Kind == yaml.SequenceNode:
			words = append(words, child.Value)
		default:
			texts = append(texts, child.Value)
		}
	}
	return append(texts, strings.Join(words, " "))
}
