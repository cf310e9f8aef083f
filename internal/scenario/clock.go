package scenario

import (
	"cmp"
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
	Offset Offset `yaml:"offset" required:"true" shorthand:"true" doc:"How far, such as -10m or 2h."`
}

// Offset is a difference between two clocks. It is no time to wait, so a time scale leaves it alone.
type Offset time.Duration

// UnmarshalText reads one that can be told from the delay of reading a clock, and that every program can hold.
func (o *Offset) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed.Abs() < time.Second || parsed.Abs() > 87600*time.Hour {
		return fmt.Errorf("%q is not an offset from one second to ten years, either way; "+
			"write it like -10m, or 48h for two days", text)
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
func (s *Scenario) SetsAClock() bool { return s.hasFault(func(f Fault) bool { return f.Clock != nil }) }

// hostTime is a way to read a time that a cluster's own clock does not move.
type hostTime struct {
	words *regexp.Regexp
	name  string
}

var fileTimes = []hostTime{
	{regexp.MustCompile(`(?:^|\s)-(?:[acm](?:min|time)|newer[acm]t)\s`), "find by age"},
	{regexp.MustCompile(`\bstat\b.*%\.?\d*[WXYZwxyz]`), "stat with a time"},
	{regexp.MustCompile(`\bdate\b.*\s(?:-[a-z]?r|--reference)\b`), "date -r"},
	{regexp.MustCompile(`\btouch\s+(?:-\w+\s+)*(?:-\w*[dt]|--date)|\b(?:utimes?|Chtimes)\(`), "touch with a time"},
	{regexp.MustCompile(`\b(?:get|st_|File\.)?[acm]time(?:Ms|_ns)?\b|\bModTime\b|\blastModified\(`),
		"mtime, atime or ctime"},
}

// fileOrders compare the times of two files. Those keep their order while a clock skips, and not when one is set.
var fileOrders = []hostTime{
	{regexp.MustCompile(`\s-(?:nt|ot|[ac]?newer)\s`), "a test for the newer file"},
	{regexp.MustCompile(`\bls\s+(?:-\w+\s+)*-\w*t|\b(?:cp|mv|rsync)\s+(?:-\w+\s+)*(?:-\w*u|--update)`),
		"a command that goes by the newer file"},
}

var kernelAges = []hostTime{
	{regexp.MustCompile(`\buptime\b`), "uptime"},
	{regexp.MustCompile(`\betimes?\b`), "etime"},
	{regexp.MustCompile(`\b(?:TIME[_-]WAIT|(?:nf_)?conntrack)\b`), "TIME_WAIT or conntrack"},
}

var tracerSigns = []hostTime{
	{regexp.MustCompile(`\bSeccomp(?:_filters)?\b|\bTracerPid\b`), "Seccomp or TracerPid"},
	{regexp.MustCompile(`\b(?:SYS_PTRACE|strace|gdb|dlv)\b`), "a debugger"},
}

// NeedsRealClock says why the cluster's clock must not skip, or is empty.
func (s *Scenario) NeedsRealClock() string {
	if s.HasCommand() {
		return "your command runs on the host's clock"
	}
	if s.Cluster.Balanced() {
		return "the members of etcd and the load balancer keep time with each other"
	}
	texts := s.commandTexts()
	return cmp.Or(
		mention(texts, fileTimes, "reads the time of a file, which does not jump"),
		mention(texts, kernelAges, "reads an age from the kernel, which does not jump"),
		mention(texts, tracerSigns, "would notice that its processes are traced"),
	)
}

// WhyNoWrongClock is empty unless a fault sets a node's clock wrong, and must not.
func (s *Scenario) WhyNoWrongClock() string {
	if !s.SetsAClock() {
		return ""
	}
	texts := s.commandTexts()
	return cmp.Or(
		mention(texts, slices.Concat(fileTimes, fileOrders),
			"reads the time of a file, which stays right when the node's clock is wrong"),
		mention(texts, tracerSigns, "would notice that its processes are traced"),
	)
}

func mention(texts []string, ways []hostTime, consequence string) string {
	for _, way := range ways {
		if slices.ContainsFunc(texts, way.words.MatchString) {
			return fmt.Sprintf("the scenario has %s, so it %s", way.name, consequence)
		}
	}
	return ""
}

// commandTexts has whatever may be a command or a script.
func (s *Scenario) commandTexts() (texts []string) {
	for _, side := range s.Sidecars {
		texts = append(texts, strings.Join(side.Command, " "))
	}
	for _, step := range s.AllSteps() {
		texts = append(texts, strings.Join(step.texts(), " "), strings.Join(step.Kubectl, " "))
		if step.Exec != nil {
			texts = append(texts, strings.Join(step.Exec.Command, " "))
		}
		for _, m := range step.Manifests {
			if m.Kind != "CustomResourceDefinition" { // its descriptions are prose
				texts = append(texts, commandsIn(m.Body.node)...)
			}
		}
	}
	return texts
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
