package export

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

const manifestsDir = "manifests/"

func isSecret(m scenario.Manifest) bool     { return m.Kind == "Secret" }
func isDefinition(m scenario.Manifest) bool { return m.Kind == "CustomResourceDefinition" }

var onlyAVariable = regexp.MustCompile(`^\(\([\w.-]+\)\)$`)

// mayChangeType says whether a document has a value that is a number or text, depending on what a step saves.
func mayChangeType(d scenario.Document) (found bool) {
	if d.Node() != nil {
		scenario.EachValue(d.Node(), func(node *yaml.Node) {
			found = found || node.Style == 0 && onlyAVariable.MatchString(node.Value)
		})
	}
	return found
}

// batches parts a step's manifests into those that one call of kubectl can take. kubectl goes on after a rejection,
// does not wait for a definition, and cannot apply an object that has no name.
func batches(t turn) (all [][]scenario.Manifest) {
	alone := func(m scenario.Manifest) bool {
		return isDefinition(m) || m.Name == "" || t.AllowFailure && !t.Delivery().KeepGoing
	}
	for i, m := range t.Manifests {
		if i == 0 || alone(m) || alone(t.Manifests[i-1]) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], m)
	}
	return all
}

var notInFileName = regexp.MustCompile(`[^a-z0-9-]+`)

func (s *script) apply(t turn) ([]string, error) {
	parts := batches(t)
	if len(parts) > 1 && t.AllowFailure && t.Delivery().KeepGoing {
		return nil, errors.New("it takes several calls of kubectl, and the script would stop at the first rejection")
	}
	var commands []string
	for i, batch := range parts {
		first, number := batch[0], t.id
		if len(parts) > 1 {
			number = fmt.Sprintf("%s-%03d", t.id, i+1)
		}
		label := notInFileName.ReplaceAllString(strings.ToLower(first.Kind+"-"+first.Name), "-")
		name := fmt.Sprintf("%s%s-%s.yaml", manifestsDir, number, strings.Trim(fmt.Sprintf("%.40s", label), "-"))
		command, err := s.deliver(t, batch, name)
		if err != nil {
			return nil, err
		}
		if commands = append(commands, command); isDefinition(first) && !t.Delivery().DryRun {
			commands = append(commands, "await_definition "+literal(first.Name))
		}
	}
	return s.takeAll(t, commands), nil
}

// deliver writes a batch into a file, and returns the command that applies it.
func (s *script) deliver(t turn, batch []scenario.Manifest, name string) (string, error) {
	var objects []*yaml.Node
	var bare bool
	for _, m := range batch {
		objects = append(objects, s.placed(t, m))
		bare = bare || mayChangeType(scenario.DocumentOf(objects[len(objects)-1]))
	}
	content, err := load.Marshal(objects...)
	if err != nil {
		return "", err
	}
	args, err := s.words(s.deliveryArgs(t, batch[0])...)
	if err != nil {
		return "", err
	}
	s.files[name], s.hasSecret[name] = content, slices.ContainsFunc(batch, isSecret)
	variables := scenario.VariablesOf(scenario.Step{Manifests: batch})
	if len(variables) == 0 {
		return fmt.Sprintf("deliver %s -f %s", args, literal(name)), nil
	}
	guards, fill := "", "filled "+literal(name)
	for _, variable := range slices.Compact(slices.Sorted(slices.Values(variables))) {
		fill += fmt.Sprintf(` %s "$%s"`, literal(variable), s.saved[variable])
		if bare {
			guards += fmt.Sprintf(`keeps_its_type "$%s" && `, s.saved[variable])
		}
	}
	return fmt.Sprintf("%s%s | deliver %s -f -", guards, fill, args), nil
}

// placed returns a manifest that names a namespace only if it does not land in the run's own.
func (s *script) placed(t turn, m scenario.Manifest) *yaml.Node {
	object := scenario.Vars{}.ExpandNode(m.Body.Node())
	if t.Helm != nil {
		object = scenario.Vars{"namespace": s.namespace}.ExpandNode(load.Portable(m))
	}
	if metadata := scenario.Child(object, "metadata"); m.Home == "" {
		scenario.RemoveChild(metadata, "namespace")
	} else {
		scenario.SetChild(metadata, "namespace", scenario.Encode(m.Home))
	}
	return object
}

func (s *script) deliveryArgs(t turn, first scenario.Manifest) []string {
	args, how := []string{"apply"}, cmp.Or(t.Apply, &scenario.Apply{})
	another := func(m scenario.Manifest) bool { return m.Ref() != first.Ref() }
	once := !t.repeated && len(slices.DeleteFunc(s.Manifests(), another)) == 1
	switch {
	case how.ServerSide:
		args = append(args, "--server-side", "--field-manager="+cmp.Or(how.FieldManager, scenario.FieldManager),
			fmt.Sprint("--force-conflicts=", how.ForceConflicts))
	case first.Name == "", isDefinition(first) && once: // apply would copy a large one into an annotation
		args = []string{"create"}
	}
	if t.Delivery().DryRun {
		args = append(args, "--dry-run=server")
	}
	return args
}

// helm carries over an installation that is no more than its objects.
func (s *script) helm(t turn) ([]string, error) {
	others := slices.DeleteFunc(s.AllSteps(), func(step scenario.Step) bool {
		return step.Helm == nil || !step.Helm.SameRelease(*t.Helm) || step.Line >= t.Line
	})
	isHook := func(m scenario.Manifest) bool {
		annotations := scenario.Child(scenario.Child(m.Body.Node(), "metadata"), "annotations")
		return scenario.Child(annotations, "helm.sh/hook").Value != ""
	}
	switch {
	case len(others) > 0 || t.repeated:
		return nil, errors.New("it takes Helm to change a release")
	case t.Preview.Uncertain():
		return nil, errors.New("the chart may render something else on a cluster")
	case slices.ContainsFunc(t.Manifests, isHook):
		return nil, errors.New("it takes Helm to run the chart's hooks")
	case t.AllowFailure || s.readsOutputOf(t):
		return nil, errors.New("it takes Helm to say how the step ends")
	case len(scenario.VariablesOf(t.Step)) > 0:
		return nil, errors.New("the chart is rendered before a step has saved its values")
	}
	t.Manifests = scenario.DefinitionsFirst(t.Manifests)
	commands, err := s.apply(t)
	for _, m := range t.Manifests {
		if _, known := readiness[m.Kind]; !known || !t.Helm.Wait || m.Kind == "Job" || err != nil {
			continue
		}
		ready := scenario.Observation{Ready: &scenario.ReadyMatch{Ref: m.Kind + "/" + m.Name, Namespace: m.Home}}
		var more []string
		more, err = s.wait(turn{Step: scenario.Step{Wait: &ready}, id: t.id})
		commands = append(commands, more...)
	}
	s.note("step %s applies the chart's objects as Helm renders them, and stores no release", t.id)
	return commands, err
}
