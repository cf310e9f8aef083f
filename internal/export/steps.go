package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// turn is a step at its place in the script.
type turn struct {
	scenario.Step
	// id is its number, such as 3 or, inside a repeat, 3.1.
	id       string
	repeated bool
}

func (s *script) writeSteps() {
	written := make([][]string, len(s.Steps))
	for i, step := range s.Steps { // a wait may add a mark to an earlier step
		written[i] = s.commands(turn{Step: step, id: fmt.Sprint(i + 1)})
	}
	for i := range len(s.Steps) + 1 {
		for _, line := range s.marks[i] {
			s.steps = append(s.steps, "mark "+line)
		}
		if i == s.trigger() {
			s.steps = append(s.steps, "before_trigger")
		}
		if i < len(written) {
			s.steps = append(s.steps, written[i]...)
		}
	}
}

// trigger passes over the waits at the end, since the script is too slow to look between a step and its effect.
func (s *script) trigger() int {
	at := s.Trigger()
	for at > 0 && !s.Steps[at].Trigger && !acts(s.Steps[at]) {
		at--
	}
	return at
}

func acts(step scenario.Step) bool {
	return step.Wait == nil && step.Sleep+step.Settle == 0 && step.Get == nil
}

// setUpEnd is the index of the marked trigger, or else of the first step that acts after a wait. It is 0 with neither.
func (s *script) setUpEnd() int {
	if s.Steps[s.Trigger()].Trigger {
		return s.Trigger()
	}
	waited := false
	for i, step := range s.Steps {
		if waited && acts(step) {
			return i
		}
		waited = waited || step.Wait != nil || step.Sleep > 0
	}
	return 0
}

func (s *script) commands(t turn) []string {
	t.Step = scenario.Filled(t.Step, s.fixed)
	commands, err := s.translate(t)
	if err != nil {
		return []string{s.stop(t.Line, fmt.Sprintf("step %s (%s)", t.id, t), err)}
	}
	if variable := s.saved[t.SaveAs]; variable != "" {
		commands = append(commands, "output_of "+t.id, variable+"=$value")
	}
	return commands
}

func (s *script) translate(t turn) ([]string, error) {
	write := map[string]func(turn) ([]string, error){
		"apply": s.apply, "kustomize": s.apply, "helm": s.helm, "patch": s.patch, "delete": s.delete, "get": s.get,
		"kubectl": s.kubectl, "exec": s.exec, "fault": s.fault, "wait": s.wait, "sleep": s.sleep, "repeat": s.repeat,
	}[t.Action()]
	if write == nil {
		return nil, noWayTo(t.Action())
	}
	if err := checkKeys(t.Step, stepKeys); err != nil {
		return nil, err
	}
	if s.saved[t.SaveAs] != "" && (t.Wait != nil || t.Repeat != nil || t.Helm != nil || t.Sleep > 0) {
		return nil, errors.New("the script has no output of such a step to save")
	}
	if err := s.checkVariables(scenario.VariablesOf(t.Step)); err != nil {
		return nil, err
	}
	return write(t)
}

// head starts the command that takes a step.
func (s *script) head(helper string, t turn) string {
	allowed := "must"
	if t.AllowFailure {
		allowed = "may"
	}
	return fmt.Sprintf("%s %s %s %s %s", helper, t.id, seconds(s.Limit(t.Step)), allowed, literal(t.String()))
}

// take is a step that is one command.
func (s *script) take(t turn, helper string, args ...string) ([]string, error) {
	words, err := s.words(args...)
	return []string{s.head("step", t) + " \\\n    " + helper + " " + words}, err
}

// takeAll is a step whose commands must each succeed in turn.
func (s *script) takeAll(t turn, commands []string) []string {
	if len(commands) == 1 && !strings.HasPrefix(commands[0], "filled") && !strings.HasPrefix(commands[0], "keeps_") {
		return []string{s.head("step", t) + " \\\n    " + commands[0]}
	}
	return []string{"parts() {\n    " + strings.Join(commands, " &&\n    ") + "\n  }", s.head("step", t) + " parts"}
}

func (s *script) onTarget(t turn, target scenario.Target, args ...string) ([]string, error) {
	ref, namespace := scenario.ParseRef(target.Object), cmp.Or(target.Namespace, s.namespace)
	if target.Selector != "" {
		return s.take(t, "selected", append([]string{ref.KindName(), namespace, target.Selector}, args...)...)
	}
	return s.take(t, "ask", append(args, "--namespace="+namespace, "--", ref.KindName()+"/"+ref.Name)...)
}

var patchTypes = map[types.PatchType]string{
	types.MergePatchType: "merge", types.JSONPatchType: "json", types.StrategicMergePatchType: "strategic",
}

func (s *script) patch(t turn) ([]string, error) {
	kind, body, err := t.Patch.Body()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(append(t.Patch.JSON, t.Patch.Merge, t.Patch.Strategic), mayChangeType) {
		return nil, errors.New("a saved value stands alone without quotes, and so may be a number or text")
	}
	args := []string{"patch", "--type=" + patchTypes[kind], "--patch=" + string(body)}
	args = append(args, `--output=jsonpath={.metadata.uid}{"\n"}`)
	if t.Patch.Subresource != "" {
		args = append(args, "--subresource="+t.Patch.Subresource)
	}
	return s.onTarget(t, t.Patch.Target, args...)
}

func (s *script) delete(t turn) ([]string, error) {
	d, args := t.Delete, []string{"delete"}
	if d.Wait != nil {
		args = append(args, fmt.Sprint("--wait=", *d.Wait))
	}
	if d.GracePeriod != nil {
		args = append(args, fmt.Sprint("--grace-period=", *d.GracePeriod), fmt.Sprint("--force=", *d.GracePeriod == 0))
	}
	if d.Propagation != "" {
		args = append(args, "--cascade="+strings.ToLower(d.Propagation))
	}
	return s.onTarget(t, d.Target, args...)
}

func (s *script) get(t turn) ([]string, error) {
	if s.readsOutputOf(t) {
		return nil, errors.New("kubectl would print the value in another form than the one that a line asks for")
	}
	template, err := valueTemplate(t.Get.CEL)
	if err != nil {
		return nil, err
	}
	return s.onTarget(t, t.Get.Target, "get", "--output=go-template="+template)
}

func (s *script) readsOutputOf(t turn) bool {
	reads := func(o scenario.Observation) bool { return o.Step != nil && o.Step.Name == t.Name }
	return t.Name != "" && slices.ContainsFunc(s.Observations(), reads)
}

func (s *script) kubectl(t turn) ([]string, error) {
	files, err := filesFor(t.Step)
	if err != nil {
		return nil, err
	}
	for name, content := range files {
		if _, asSaved := t.Attached[name]; !asSaved && scenario.HasVariable(string(content)) {
			return nil, fmt.Errorf("%s has a variable that gets its value during the run", name)
		}
	}
	commands, err := s.take(t, "own_kubectl", append([]string{t.WorkDir}, t.Kubectl...)...)
	if err != nil {
		return nil, err
	}
	k := t.Kubectl
	for name, content := range files {
		name = path.Join("files", name)
		s.files[name] = content
		s.hasSecret[name] = s.hasSecret[name] || k.Operand() == "secret" || slices.ContainsFunc(t.Manifests, isSecret)
	}
	if k.Verb() == "delete" && !t.AllowFailure && !k.Has("--ignore-not-found", "--all") {
		commands = append(commands, "deleted_something "+t.id)
	}
	for _, m := range t.Manifests {
		if isDefinition(m) && (k.Verb() == "apply" || k.Verb() == "create") {
			commands = append(commands, "await_definition "+literal(m.Name))
		}
	}
	return commands, nil
}

// filesFor leaves out what a kustomization does not read. A run gets the whole folder, but this is to be published.
func filesFor(step scenario.Step) (map[string][]byte, error) {
	files, err := step.Files()
	folders := step.Kubectl.Kustomizations()
	if step.Kubectl.Verb() == "kustomize" {
		folders = []string{cmp.Or(step.Kubectl.Operand(), ".")}
	}
	if err != nil || len(folders) == 0 {
		return files, err
	}
	all, needed := fstest.MapFS{}, map[string][]byte{}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: content}
	}
	for _, folder := range folders {
		_, read, err := render.Kustomize(all, step.Locate(folder))
		if err != nil {
			return nil, fmt.Errorf("it is not known which files %s needs: %w", folder, err)
		}
		maps.Copy(needed, read)
	}
	return needed, nil
}

func (s *script) exec(t turn) ([]string, error) {
	pod, inPod := t.Exec.Pod()
	if !inPod {
		kind, name, _ := strings.Cut(t.Exec.In, "/")
		if kind != "node" {
			return nil, errors.New("the script starts no side container")
		}
		return s.take(t, "on_node", append([]string{cmp.Or(name, s.Cluster.DefaultNode())}, t.Exec.Command...)...)
	}
	selector, err := s.selectorOf(pod)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(pod.Ref.Name, "*?[") {
		return nil, errors.New("kubectl takes no pattern for a pod's name")
	}
	pods := "any"
	if s.readsOutputOf(t) {
		pods = "one" // it must not pass for others
	}
	where := []string{cmp.Or(pod.Namespace, s.namespace), pod.Ref.Name, selector, pod.Container, pods}
	return s.take(t, "in_pod", append(where, t.Exec.Command...)...)
}

func (s *script) fault(t turn) ([]string, error) {
	if t.Fault.Restart != "kubelet" {
		return nil, errors.New("of the faults, the script has only a restart of the kubelet")
	}
	return s.take(t, "on_node", cmp.Or(t.Fault.Node, s.Cluster.DefaultNode()), "systemctl", "restart", "kubelet")
}

func (s *script) sleep(t turn) ([]string, error) {
	if t.SleepText != "" {
		return nil, errors.New("the script takes a sleep only without variables")
	}
	return []string{fmt.Sprintf("pause %s %s", t.id, seconds(time.Duration(t.Sleep)))}, nil
}

func (s *script) wait(t turn) ([]string, error) {
	if len(t.Wait.AnyOf) > 0 || !t.Wait.Need().IsState() || t.Wait.Ever {
		if t.repeated || slices.Contains(s.awaited, t.Wait.String()) {
			return nil, errors.New("the script cannot tell a new occurrence from the one that it has waited for")
		}
		s.awaited = append(s.awaited, t.Wait.String())
	}
	line, err := s.line("wait", *t.Wait)
	return []string{s.head("await", t) + " " + line}, err
}

func (s *script) repeat(t turn) ([]string, error) {
	commands := []string{fmt.Sprintf("start_rounds %s %d %s", t.id, t.Repeat.Times, seconds(s.Limit(t.Step)))}
	end := `[ "$round" != "$rounds" ] || break`
	if until := t.Repeat.Until; until != nil {
		if t.AllowFailure || scenario.LongestFor([]scenario.Observation{*until}) > 0 {
			return nil, errors.New("the script takes an `until` only without `for` and `allowFailure`")
		}
		s.inRound = &t
		line, err := s.line("wait", *until)
		if s.inRound = nil; err != nil {
			return nil, err
		}
		commands, end = append(commands, "before_rounds "+line), "! has_come_true "+line+" || break"
	}
	commands = append(commands, "while :; do")
	for i, inner := range t.Repeat.Steps {
		for _, command := range s.commands(turn{Step: inner, id: fmt.Sprint(t.id, ".", i+1), repeated: true}) {
			commands = append(commands, "  "+command)
		}
	}
	return append(commands, "  "+end, "  next_round", "done"), nil
}
