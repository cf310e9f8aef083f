package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (s *script) writeSignature(role string, lines []scenario.Observation) {
	var body []string
	for _, o := range lines {
		o = scenario.Filled(o, s.fixed)
		name, err := s.line(role, o)
		if err != nil {
			s.gap(o.Line, fmt.Sprintf("%s (%s)", role, o), err)
			name = s.observe(o, "now", "unknown_to_this_script")
		}
		body = append(body, name+"; also")
	}
	s.signatures = append(s.signatures, function(role+"_lines", body))
}

// line writes the function that sets the state of an observation, and returns its name.
func (s *script) line(role string, o scenario.Observation) (string, error) {
	if len(o.AnyOf) > 0 {
		return s.anyOf(role, o)
	}
	look := map[string]func(scenario.Observation) (string, error){
		"pod":    func(o scenario.Observation) (string, error) { return s.inState(o, podCondition(role, o)) },
		"object": func(o scenario.Observation) (string, error) { return s.inState(o, o.Object.CEL) },
		"ready":  s.ready, "event": s.events, "log": s.logs, "journal": s.journal, "step": s.ended,
	}[o.Action()]
	if look == nil {
		return "", noWayTo(o.Action())
	}
	variables := scenario.VariablesOf(o)
	if err := cmp.Or(checkKeys(o, lineKeys), s.checkVariables(variables)); err != nil {
		return "", err
	}
	if o.Ever && o.Absent {
		return "", errors.New("the script looks once a second, and so cannot say that something never was")
	}
	command, err := look(o)
	if err != nil {
		return "", err
	}
	from, counts, err := s.countsFrom(o)
	word := how(role, o)
	anyText := word == "happened" && o.Step == nil && o.Since == "" && o.Count == 0
	if end := s.setUpEnd(); end > 0 && role == "fixed" && anyText {
		from, counts, word = end, true, "again"
	}
	if err != nil {
		return "", err
	} else if counts && len(variables) > 0 {
		return "", errors.New("the script would have to count its matches before a step has saved their value")
	}
	if o.Ready != nil && o.For == 0 && !o.Ever && staysReady(o) {
		o.For = scenario.Duration(readyFor)
	}
	if o.Ever {
		s.note("line %d has `ever`: the script can see that it holds, and never that it does not", o.Line)
	}
	name := s.observe(o, word, command)
	if counts {
		s.marks[from] = append(s.marks[from], name)
	}
	return name, nil
}

func (s *script) observe(o scenario.Observation, how, command string) string {
	number := len(s.lines) + 1
	head := fmt.Sprintf("observe %d %s %s %d %s", number, literal(o.String()), how, max(1, o.Count),
		seconds(time.Duration(o.For)))
	name := fmt.Sprint("line_", number)
	s.lines = append(s.lines, function(name, []string{head + " \\\n    " + command}))
	return name
}

// how is the word for an observation in the script's `observe`.
func how(role string, o scenario.Observation) string {
	need := o.Need()
	bare := o.Object != nil && o.Object.CEL == "" || o.Pod != nil && podCondition(role, o) == ""
	switch {
	case !need.IsState() && o.Absent:
		return "never"
	case !need.IsState():
		return "happened"
	case o.Absent && bare:
		return "gone"
	case o.Absent:
		return "absent"
	case o.Ready != nil && o.Count == 0:
		return "all"
	case o.Ever:
		return "ever"
	case role == "fixed" && o.Count == 0 && need.Ref.IsKind("Pod"):
		return "every" // one healthy replica must not pass for the rest
	}
	return "now"
}

func (s *script) anyOf(role string, o scenario.Observation) (string, error) {
	nested := slices.ContainsFunc(o.AnyOf, func(item scenario.Observation) bool { return len(item.AnyOf) > 0 })
	if nested || checkKeys(o, []string{"anyOf*"}) != nil {
		return "", errors.New("the script takes an `anyOf` only of plain lines, and with nothing beside it")
	}
	body := []string{"best=$no"}
	for _, item := range o.AnyOf {
		name, err := s.line(role, item)
		if err != nil {
			return "", err
		}
		body = append(body, name+"; either")
	}
	name := fmt.Sprint("line_", len(s.lines)+1)
	s.lines = append(s.lines, function(name, append(body, "state=$best")))
	return name, nil
}

// countsFrom returns the index of the step before which the occurrences so far must be counted, if any must.
func (s *script) countsFrom(o scenario.Observation) (index int, counts bool, err error) {
	need := o.Need()
	switch {
	case need.IsState():
		return 0, false, nil // it is looked at only afterwards
	case o.Since == "":
		fromBoot := o.Journal != nil || need.Ref.ClusterWide() || scenario.KeepsNamespace(need.Namespace)
		return 0, fromBoot, nil
	}
	if next, skipped := s.Skipped[o.Since]; skipped {
		return next, true, nil
	}
	index, err = s.stepNamed(o.Since)
	return index, true, err
}

func (s *script) stepNamed(name string) (int, error) {
	at := slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.Name == name })
	if at < 0 {
		return 0, fmt.Errorf("the step %s is inside a repeat, or this case leaves it out", name)
	}
	return at, nil
}

func (s *script) inState(o scenario.Observation, condition string) (string, error) {
	subject := o.Need().Subject
	template, err := conditionTemplate(condition)
	if err != nil {
		return "", err
	}
	words, err := s.words(subject.Ref.KindName(), cmp.Or(subject.Namespace, s.namespace), subject.Ref.Name,
		subject.Selector, template)
	return "objects " + words, err
}

func hasCondition(name string) string {
	return fmt.Sprintf(`(has(self.status) && has(self.status.conditions) &&
		self.status.conditions.exists(c, c.type == %q && c.status == "True"))`, name)
}

func podCondition(role string, o scenario.Observation) string {
	var parts []string
	m := o.Pod
	if m.Phase != "" {
		parts = append(parts, fmt.Sprintf("self.status.phase == %q", m.Phase))
	}
	if m.Ready != nil && *m.Ready {
		parts = append(parts, hasCondition("Ready"))
	} else if m.Ready != nil {
		parts = append(parts, "!"+hasCondition("Ready"))
	}
	if m.Waiting != "" {
		parts = append(parts, fmt.Sprintf(`(self.status.containerStatuses.exists(c, c.state.waiting.reason == %[1]q) ||
			self.status.initContainerStatuses.exists(c, c.state.waiting.reason == %[1]q))`, m.Waiting))
	}
	saysUp := m.Phase == "Running" || m.Ready != nil && *m.Ready
	if saysUp && role == "fixed" && !o.Absent && m.Waiting == "" {
		parts = append(parts, `!has(self.metadata.deletionTimestamp) &&
			self.status.containerStatuses.all(c, has(c.state.running) || c.state.terminated.reason == "Completed")`)
	}
	return strings.Join(parts, " && ")
}

// readyFor is how long pods and their controllers must stay ready, where a line does not say.
const readyFor = 3 * time.Second

const (
	observed   = "self.status.observedGeneration > 0 && self.status.observedGeneration >= self.metadata.generation && "
	replicated = observed + `(self.spec.replicas == 0 && !(has(self.status.replicas) && self.status.replicas > 0) ||
		self.status.readyReplicas > 0 && self.status.readyReplicas == self.spec.replicas &&
		self.status.replicas == self.spec.replicas && self.status.updatedReplicas > 0 && `
)

// readiness has the condition under which an object of each kind is ready.
var readiness = map[string]string{
	"Deployment": replicated + `self.status.updatedReplicas == self.spec.replicas &&
		self.status.availableReplicas > 0 && self.status.availableReplicas == self.spec.replicas)`,
	"StatefulSet": replicated + `(self.status.updatedReplicas == self.spec.replicas ||
		self.spec.updateStrategy.rollingUpdate.partition > 0))`,
	"DaemonSet": observed + `self.status.numberAvailable > 0 && self.status.updatedNumberScheduled > 0 &&
		self.status.numberAvailable == self.status.desiredNumberScheduled &&
		self.status.updatedNumberScheduled == self.status.desiredNumberScheduled`,
	"Job": hasCondition("Complete"),
	"Pod": `self.status.phase == "Succeeded" ||
		!has(self.metadata.deletionTimestamp) && ` + hasCondition("Ready"),
	"PersistentVolumeClaim":    `self.status.phase == "Bound"`,
	"CustomResourceDefinition": hasCondition("Established"),
}

func staysReady(o scenario.Observation) bool {
	return slices.ContainsFunc([]string{"Pod", "Deployment", "StatefulSet", "DaemonSet"}, o.Need().Ref.IsKind)
}

func (s *script) ready(o scenario.Observation) (string, error) {
	if o.Ever {
		return "", noWayTo("ever")
	}
	for kind, condition := range readiness {
		if ref := o.Need().Ref; ref.IsKind(kind) && ref.BuiltIn() {
			return s.inState(o, condition)
		}
	}
	return "", errors.New("the script does not know when that kind is ready")
}

// properKind spells a kind as an event does.
func (s *script) properKind(ref scenario.Ref) (string, error) {
	for _, m := range s.Manifests() {
		if ref.Means(m.APIVersion, m.Kind) {
			return m.Kind, nil
		}
	}
	for known := range scheme.Scheme.AllKnownTypes() {
		if ref.BuiltIn() && ref.Means(known.GroupVersion().String(), known.Kind) {
			return known.Kind, nil
		}
	}
	return "", fmt.Errorf("no manifest says how an event spells the kind %s", ref.Kind)
}

func (s *script) events(o scenario.Observation) (string, error) {
	need, fields := o.Need(), []string{}
	if need.Selector != "" && o.Absent {
		return "", errors.New("the script cannot tell the labels of an object that is gone")
	}
	if need.Ref.Kind != "" {
		kind, err := s.properKind(need.Ref)
		if err != nil {
			return "", err
		}
		fields = append(fields, "involvedObject.kind="+kind)
	}
	if o.Event.Type != "" {
		fields = append(fields, "type="+o.Event.Type)
	}
	if o.Event.Reason != "" {
		fields = append(fields, "reason="+o.Event.Reason)
	}
	namespace := cmp.Or(need.Namespace, s.namespace)
	if need.Ref.ClusterWide() {
		namespace = ""
	}
	words, err := s.words(need.Ref.KindName(), namespace, need.Ref.Name, need.Selector, strings.Join(fields, ","))
	pattern, patternErr := s.pattern(need.Pattern)
	return "events " + words + " " + pattern, cmp.Or(err, patternErr)
}

// selectorOf returns the labels that pick some pods, with those of their workload.
func (s *script) selectorOf(pods scenario.Subject) (string, error) {
	if pods.Owner.Kind == "" {
		return pods.Selector, nil
	}
	for _, m := range s.Manifests() {
		if !pods.Owner.Means(m.APIVersion, m.Kind) || m.Name != pods.Owner.Name {
			continue
		}
		if m.Kind == "Job" {
			return strings.TrimSuffix("job-name="+m.Name+","+pods.Selector, ","), nil
		}
		body, _ := m.Body.JSON() // checked on loading
		if selector, err := scenario.PodSelector(body); err == nil && selector.String() != "" {
			return strings.TrimSuffix(selector.String()+","+pods.Selector, ","), nil
		}
	}
	return "", fmt.Errorf("no manifest has the selector of %s", pods)
}

func (s *script) logs(o scenario.Observation) (string, error) {
	deletes := func(step scenario.Step) bool { return step.Delete != nil || step.Kubectl.Verb() == "delete" }
	need := o.Need()
	if o.Absent && !s.outlivesSteps(need.Subject) && slices.ContainsFunc(s.AllSteps(), deletes) {
		return "", errors.New("the script cannot read the log of a pod that a step has deleted")
	}
	selector, err := s.selectorOf(need.Subject)
	if err != nil {
		return "", err
	}
	words, err := s.words(cmp.Or(need.Namespace, s.namespace), need.Ref.Name, selector, need.Container)
	pattern, patternErr := s.pattern(need.Pattern)
	return "logs " + words + " " + pattern, cmp.Or(err, patternErr)
}

// outlivesSteps says whether the subject is one bare pod that is made once, so that no other can stand in for it.
func (s *script) outlivesSteps(pods scenario.Subject) bool {
	others := func(m scenario.Manifest) bool { return m.Kind != "Pod" || m.Name != pods.Ref.Name }
	return len(slices.DeleteFunc(s.Manifests(), others)) == 1
}

func (s *script) journal(o scenario.Observation) (string, error) {
	nodes := s.Cluster.NodeNames()
	if o.Journal.Node != "" {
		nodes = []string{o.Journal.Node}
	}
	unit, unitErr := s.words(o.Journal.Unit)
	pattern, patternErr := s.pattern(o.Journal.Message)
	where, err := s.words(nodes...)
	return fmt.Sprintf("journal %s %s %s", unit, pattern, where), cmp.Or(unitErr, patternErr, err)
}

// turnNamed finds a step inside a repeat only for its `until`, since the script keeps only the last round's end.
func (s *script) turnNamed(name string) (turn, error) {
	if t := s.inRound; t != nil {
		if at := slices.IndexFunc(t.Repeat.Steps, func(step scenario.Step) bool { return step.Name == name }); at >= 0 {
			return turn{Step: t.Repeat.Steps[at], id: fmt.Sprint(t.id, ".", at+1)}, nil
		}
	}
	at, err := s.stepNamed(name)
	return turn{Step: s.Steps[at], id: fmt.Sprint(at + 1)}, err
}

func (s *script) ended(o scenario.Observation) (string, error) {
	step, err := s.turnNamed(o.Step.Name)
	if err != nil {
		return "", err
	}
	if step.Repeat != nil || step.Sleep > 0 || step.Wait != nil && o.Step.Output != "" {
		return "", errors.New("the script does not word the end of such a step as relapse does")
	}
	code := "''"
	if o.Step.ExitCode != nil {
		code = fmt.Sprint(*o.Step.ExitCode)
	}
	output, outputErr := s.pattern(o.Step.Output)
	warning, warningErr := s.pattern(o.Step.Warning)
	return fmt.Sprintf("ended %s %s %s %s", step.id, code, output, warning), cmp.Or(outputErr, warningErr)
}
