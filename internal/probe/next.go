package probe

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (s script) moveAndRollBack(old, next version) error {
	if old.IsChart() != next.IsChart() {
		return errors.New(
			"only one of the two releases is a chart; give two charts, or render that one with helm template")
	}
	s.include(next.Application)
	back := Tolerant(old.Steps, RollbackStep)[0]
	if old.IsChart() {
		back = scenario.Step{Helm: &scenario.Helm{Namespace: back.Helm.Namespace, Rollback: 1}}
	}
	kept := keptWorkloads(old.installed, next.installed)
	s.add(NextStep, Tolerant(next.Steps, NextStep)[0])
	s.restart(next, kept)
	s.exercise(next)
	if patience := livenessTime(next.installed); patience > 0 {
		s.add(LivenessStep, scenario.Step{Sleep: scenario.Duration(patience)})
	}
	s.awaitAnswers()
	s.add(RollbackStep, back)
	s.restart(old, kept)
	s.exercise(old)
	s.awaitAnswers()
	return nil
}

// restart has pods meet a new configuration, quota or policy now, and not at their next drain.
func (s script) restart(v version, workloads []scenario.Manifest) {
	if len(workloads) > 0 {
		s.settle(v)
	}
	for _, m := range workloads {
		command := scenario.Kubectl{"rollout", "restart", m.Ref().Kind + "/" + m.Name}
		if waitsForDeletion(m) {
			command = scenario.Kubectl{"delete", "pod", "--ignore-not-found", "--selector", selectorOf(m)}
		}
		if m.Home != "" {
			command = append(command, "--namespace", m.Home)
		}
		s.add(RestartStep, scenario.Step{Kubectl: command})
	}
}

func waitsForDeletion(m scenario.Manifest) bool {
	return field(m, "spec", "updateStrategy", "type").Value == "OnDelete"
}

// selectorOf is empty for a workload that picks its pods by expressions alone.
func selectorOf(m scenario.Manifest) string {
	var wanted map[string]string
	_ = field(m, "spec", "selector", "matchLabels").Decode(&wanted) // the API server refuses anything else
	return labels.Set(wanted).String()
}

// keptWorkloads lists those whose pods a move leaves running.
func keptWorkloads(old, next *scenario.Scenario) []scenario.Manifest {
	template := func(m scenario.Manifest) []byte {
		text, _ := scenario.DocumentOf(field(m, "spec", "template")).JSON() // checked on loading
		return text
	}
	return slices.DeleteFunc(workloads(next), func(m scenario.Manifest) bool {
		if waitsForDeletion(m) {
			return selectorOf(m) == ""
		}
		return !rollsOut(m) || !slices.ContainsFunc(old.Manifests(), func(before scenario.Manifest) bool {
			return before.Ref() == m.Ref() && before.Name == m.Name && before.Home == m.Home &&
				bytes.Equal(template(before), template(m))
		})
	})
}

// longestLiveness is the most that is waited for a liveness probe.
const longestLiveness = 5 * time.Minute

// livenessTime is how long a liveness probe that never passes takes to have its container killed.
func livenessTime(s *scenario.Scenario) (longest time.Duration) {
	number := func(holder *yaml.Node, key string, otherwise int) int {
		if given, err := strconv.Atoi(scenario.Child(holder, key).Value); err == nil {
			return given
		}
		return otherwise
	}
	for _, m := range workloads(s) {
		pod := field(m, "spec", "template", "spec")
		if m.Kind == "Pod" {
			pod = field(m, "spec")
		}
		for _, container := range scenario.Child(pod, "containers").Content {
			if probe := scenario.Child(container, "livenessProbe"); len(probe.Content) > 0 {
				seconds := number(probe, "initialDelaySeconds", 0) +
					number(probe, "periodSeconds", 10)*number(probe, "failureThreshold", 3)
				longest = max(longest, time.Duration(seconds)*time.Second)
			}
		}
	}
	return min(longest, longestLiveness)
}
