package export

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/scenario"
)

//go:embed helpers.sh
var helpers string

const header = `#!/bin/sh
# Reproduces a bug on a new kind cluster, which it removes at the end. It needs kind, its engine and kubectl,
# and leaves your kubeconfig and your clusters alone.
#
# The exit code is 1 if it saw the bug, 0 if it saw the fix, and 125 if it cannot tell.
#   NODE_IMAGE=kindest/node:v1.33.4   tries another release
#   KEEP=1                            leaves the cluster up
#   TIME_SCALE=2                      doubles every time, for a slow host

`

// script writes the part of reproduce.sh that is a scenario's own. A value of the scenario gets there only through
// word, as an argument in quotes.
type script struct {
	*scenario.Scenario
	cluster   Cluster
	namespace string
	// fixed has the run's variables whose values are known beforehand, and saved the shell's names for the others.
	fixed, saved scenario.Vars

	settings, setUp, steps, signatures, lines []string
	// marks has the lines that count from the start of a step, by its index.
	marks map[int][]string
	// awaited has the occurrences that a step has waited for.
	awaited []string
	// inRound is the repeat whose `until` is being written.
	inRound *turn

	files     map[string][]byte
	hasSecret map[string]bool
	gaps      []Gap
	notes     []string
}

func newScript(from Source) *script {
	s := &script{
		Scenario: from.Scenario, cluster: from.Cluster, namespace: cmp.Or(from.Scenario.OwnNamespace(), "reproduce"),
		saved: scenario.Vars{}, marks: map[int][]string{}, files: map[string][]byte{}, hasSecret: map[string]bool{},
	}
	s.fixed = scenario.Vars{"namespace": s.namespace, "kubernetes": from.Kubernetes, "node": s.Cluster.DefaultNode()}
	s.declareVariables()
	s.writeSettings()
	s.writeSetUp()
	s.writeSignature("given", s.Given)
	s.writeSignature("bug", s.Bug)
	s.writeSignature("fixed", s.Fixed)
	s.writeSteps()
	slices.SortStableFunc(s.gaps, func(a, b Gap) int { return a.Line - b.Line })
	return s
}

func (s *script) ownPart() string {
	parts := slices.Concat(
		[]string{strings.Join(s.settings, "\n") + "\n", function("set_up", s.setUp), function("steps", s.steps)},
		s.signatures, s.lines)
	return strings.Join(parts, "\n")
}

func (s *script) render() []byte { return []byte(header + s.ownPart() + "\n" + helpers) }

func function(name string, body []string) string {
	if len(body) == 0 {
		body = []string{":"}
	}
	return name + "() {\n  " + strings.Join(body, "\n  ") + "\n}\n"
}

var notInName = regexp.MustCompile(`\W`)

// declareVariables names those that steps save and something uses.
func (s *script) declareVariables() {
	var used []string
	for _, o := range s.Signatures() {
		used = append(used, scenario.VariablesOf(o)...)
	}
	for _, step := range s.Steps {
		used = append(used, scenario.VariablesOf(step)...)
	}
	for i, node := range s.Cluster.NodeNames() {
		if name := "node." + node + ".ip"; slices.Contains(used, name) {
			s.saved[name] = fmt.Sprint("address_", i+1)
			s.setUp = append(s.setUp, "address_of "+node, s.saved[name]+"=$value")
		}
	}
	for i, step := range s.AllSteps() {
		name := step.SaveAs
		if step.Repeat != nil {
			s.saved[scenario.RoundVariable] = "round"
		}
		if slices.Contains(used, name) && s.saved[name] == "" {
			s.saved[name] = fmt.Sprintf("saved_%d_%s", i+1, notInName.ReplaceAllString(name, "_"))
			s.settings = append(s.settings, s.saved[name]+"=''")
		}
	}
}

func (s *script) checkVariables(names []string) error {
	for _, name := range names {
		if s.saved[name] == "" {
			return fmt.Errorf("the script has no value for ((%s))", name)
		}
	}
	return nil
}

func (s *script) writeSettings() {
	set := func(name, value string) { s.settings = append(s.settings, name+"="+literal(value)) }
	yesIf := func(name string, condition bool) { set(name, map[bool]string{true: "yes"}[condition]) }
	built, stock := s.builtImageLacks(), s.stockImageLacks()
	set("name", s.Name)
	set("namespace", s.namespace)
	set("built_image", s.cluster.Image)
	set("built_image_lacks", built)
	set("stock_image_lacks", stock)
	set("timeout", seconds(s.Deadline()))
	set("longest_for", seconds(max(scenario.LongestFor(s.Signatures()), readyFor)))
	yesIf("only_fixed", len(s.Bug) == 0)
	yesIf("race", s.Attempts > 1)
	yesIf("about_pulls", s.AboutPulls())
	yesIf("bug_breaks_the_cluster", len(s.Breaks) > 0)
	switch {
	case built != "" && stock != "":
		s.gap(s.LineOf("cluster"), "the cluster",
			fmt.Errorf("under plain kind, relapse's node image lacks %s, and kind's own lacks %s", built, stock))
	case built != "":
		s.note("the script uses %s, since under plain kind relapse's node image lacks %s", stockConfigFile, built)
	case stock != "":
		s.note("the script needs the image %s, since kind's own lacks %s", s.cluster.Image, stock)
	}
	if s.Attempts > 1 {
		s.note("the bug is a race: run the script up to %d times. It never says fixed", s.Attempts)
	}
}

// builtImageLacks names what relapse adds to its clusters after they have started.
func (s *script) builtImageLacks() string {
	hasPods := slices.ContainsFunc(s.Manifests(), func(m scenario.Manifest) bool { return len(m.Images()) > 0 }) ||
		slices.ContainsFunc(s.AllSteps(), func(step scenario.Step) bool {
			return step.Exec != nil || step.Kubectl.Has("--image")
		})
	usesServices := s.NeedsServices() && (hasPods || s.Cluster.Services != nil || len(s.Images) > 0)
	return listed(map[string]bool{
		"kube-proxy and DNS":           usesServices,
		"a default StorageClass":       s.NeedsStorage(),
		"a controller for policies":    s.NeedsPolicies(),
		"routes between several nodes": len(s.Cluster.Nodes) > 1 && hasPods,
	})
}

func (s *script) stockImageLacks() string {
	isAgent := func(image string) bool { return strings.Contains(image, "relapse/agent") }
	hasCRIO := false
	for i := range s.Cluster.NodeNames() {
		hasCRIO = hasCRIO || s.Cluster.RuntimeOf(i, "") == scenario.CRIO
	}
	return listed(map[string]bool{
		"cri-o": hasCRIO,
		"the image relapse/agent": slices.ContainsFunc(s.Manifests(), func(m scenario.Manifest) bool {
			return slices.ContainsFunc(m.Images(), isAgent)
		}),
	})
}

// listed names the conditions that hold.
func listed(conditions map[string]bool) string {
	maps.DeleteFunc(conditions, func(_ string, holds bool) bool { return !holds })
	return strings.Join(slices.Sorted(maps.Keys(conditions)), ", ")
}

func (s *script) writeSetUp() {
	for _, key := range unknownKeys(reflect.ValueOf(s.Scenario), "", scenarioKeys) {
		s.setUp = append(s.setUp, s.stop(cmp.Or(s.Keys[key], s.LineOf("cluster")), key, noWayTo(key)))
	}
	if s.Cluster.Balanced() {
		why := errors.New("the script has one control-plane node, and no load balancer")
		s.setUp = append(s.setUp, s.stop(s.Cluster.LineOf("nodes"), "cluster.nodes", why))
	}
	for _, name := range slices.Compact(append([]string{s.namespace}, s.KeptNamespaces()...)) {
		s.setUp = append(s.setUp, "make_namespace "+literal(name))
	}
	if s.NeedsServices() {
		s.setUp = append(s.setUp, "await_dns")
	}
	hasClaims := func(m scenario.Manifest) bool { return m.Kind == "PersistentVolumeClaim" || m.Kind == "StatefulSet" }
	if !s.NeedsStorage() && slices.ContainsFunc(s.Manifests(), hasClaims) {
		s.setUp = append(s.setUp, "remove_default_class")
	}
	images := slices.Clone(s.Images)
	for _, found := range s.FoundImages() {
		images = append(images, found.Name)
	}
	for _, image := range images {
		s.setUp = append(s.setUp, "load_image "+literal(image))
	}
	if len(images) > 0 {
		s.note("the script needs these images, in its engine or a registry: %s", strings.Join(images, ", "))
	}
	if slices.ContainsFunc(s.AllSteps(), func(step scenario.Step) bool { return step.Kubectl != nil }) {
		s.setUp = append(s.setUp, "prepare_kubectl")
	}
}

func (s *script) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

func (s *script) gap(line int, what string, why error) {
	s.gaps = append(s.gaps, Gap{Line: line, What: what, Why: why.Error()})
}

// stop notes a gap, and returns the command that ends the script there.
func (s *script) stop(line int, what string, why error) string {
	s.gap(line, what, why)
	return "not_carried_over " + literal(what)
}

func seconds(d time.Duration) string { return fmt.Sprint(int64(math.Ceil(d.Seconds()))) }

// seam parts a text into what is literal and, at the odd places, the shell's own expressions. No argument can have it.
const seam = "\x00"

var errSeam = errors.New("it has a NUL character, which no command can be given")

// literal is a text that is only shown, or is known to be a name.
func literal(text string) string { return shellescape.Quote(strings.ReplaceAll(text, seam, " ")) }

// spliced quotes a text that has seams as one word.
func spliced(text string) string {
	var word strings.Builder
	for i, part := range strings.Split(text, seam) {
		if i%2 == 1 {
			word.WriteString(`"` + part + `"`)
		} else if part != "" || text == "" {
			word.WriteString(shellescape.Quote(part))
		}
	}
	return word.String()
}

// words quotes each value as one argument, with the saved variables in it.
func (s *script) words(values ...string) (string, error) {
	marked := scenario.Vars{}
	for name, variable := range s.saved {
		marked[name] = seam + "$" + variable + seam
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		if strings.Contains(value, seam) {
			return "", errSeam
		}
		quoted[i] = spliced(marked.Expand(value))
	}
	return strings.Join(quoted, " "), nil
}
