package load

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// loadHelm reads a step's chart and values. They are rendered once all the steps are known.
func (l *loader) loadHelm(step *scenario.Step, _ scenario.Vars) {
	h, line := step.Helm, step.LineOf("helm")
	if step.AsWritten = true; h.Chart == "" {
		return
	}
	files := map[string][]byte{}
	for _, name := range append([]string{h.Chart}, h.ValuesFiles...) {
		tree, err := l.tree(step.Locate(name))
		if err == nil && len(tree) == 0 {
			err = l.noSuchFile(step.Locate(name))
		}
		if err != nil {
			l.Addf(line, "cannot read %s: %v", name, err)
			return
		}
		maps.Copy(files, tree)
	}
	if !render.IsChart(asFS(files), step.Locate(h.Chart)) {
		l.Addf(line, "%s has no Chart.yaml; name a chart's folder or its .tgz archive", h.Chart)
		return
	}
	step.Attached = files
}

// HelmRelease is a helm step's release, with the chart and the values that the step has. own is the run's namespace.
func HelmRelease(s scenario.Step, own string) (render.Release, error) {
	h := s.Helm
	release := render.Release{
		Files: asFS(s.Attached), Chart: s.Locate(h.Chart), Name: h.ReleaseName(), Namespace: own,
	}
	if !scenario.IsOwnNamespace(h.Namespace) {
		release.Namespace = h.Namespace
	}
	for _, name := range h.ValuesFiles {
		text, err := readText(release.Files, s.Locate(name))
		if err != nil {
			return release, err
		}
		release.Values = append(release.Values, text)
	}
	written := cmp.Or(h.Values.Node(), &yaml.Node{Kind: yaml.MappingNode})
	text, err := scenario.DocumentOf(scenario.Vars{"namespace": own}.ExpandNode(written)).VersionsAsText().JSON()
	release.Values = append(release.Values, text)
	return release, err
}

// ForRelease returns the case with its charts rendered for the Kubernetes that a run has. from is the version that
// its cluster starts on, and to the one after an upgrade. It cannot be cancelled.
func ForRelease(s *scenario.Scenario, from, to string) (*scenario.Scenario, error) {
	if !s.AsksCluster() {
		return s, nil
	}
	problems := check.NewProblems(s.Source)
	return previewed(problems, s, from, to), problems.Err()
}

// previewed gives each helm step the manifests that it renders with no cluster. They tell what a cluster must have.
func previewed(problems check.Problems, s *scenario.Scenario, from, to string) *scenario.Scenario {
	return s.WithPreviews(func(steps []*scenario.Step) {
		p := previewer{Problems: problems, kubernetes: from}
		for _, step := range steps {
			switch {
			case step.Upgrade != nil && step.Upgrade.ControlPlane():
				p.kubernetes = reachedBy(*step.Upgrade, to)
			case step.Helm != nil:
				p.take(step)
			}
		}
		for _, h := range p.histories {
			h.nameHooksLeftOut()
		}
	})
}

func reachedBy(upgrade scenario.Upgrade, target string) string {
	if version, err := release.ParseVersion(target); err == nil && upgrade.StopsBefore(version) {
		return upgrade.To
	}
	return target
}

// previewer follows what the steps do to each release.
type previewer struct {
	check.Problems
	kubernetes string
	histories  []*history
}

type history struct {
	of        scenario.Helm
	revisions []revision
	// events are those whose hooks some step runs, and hooks has those of each step's chart.
	events []string
	hooks  map[*scenario.Step][]render.Hook
}

type revision struct {
	render.Preview
	release render.Release
	images  map[string]string
}

func (p *previewer) historyOf(h scenario.Helm) *history {
	if at := slices.IndexFunc(p.histories, func(known *history) bool { return known.of.SameRelease(h) }); at >= 0 {
		return p.histories[at]
	}
	p.histories = append(p.histories, &history{of: h, hooks: map[*scenario.Step][]render.Hook{}})
	return p.histories[len(p.histories)-1]
}

func (p *previewer) take(step *scenario.Step) {
	h, past := step.Helm, p.historyOf(*step.Helm)
	var current revision
	if len(past.revisions) > 0 {
		current = past.revisions[len(past.revisions)-1]
	}
	var event string
	var objects []render.Document
	switch {
	case step.Attached != nil:
		var err error
		if current, err = p.render(*step, current, len(past.revisions)+1); err != nil {
			p.Addf(step.LineOf("helm"), "cannot render %s: %v", h.Chart, err)
			return
		}
		event, objects, past.hooks[step] = "upgrade", current.Objects, current.Hooks
		if len(past.revisions) == 0 {
			event = "install"
		}
	case h.Rollback > 0 && h.Rollback <= len(past.revisions):
		event, current = "rollback", past.revisions[h.Rollback-1]
	case h.Uninstall:
		event = "delete"
	}
	documents := objects
	if !h.DryRun {
		documents = past.record(current, event, h.Test)
	}
	if event == "install" {
		documents = slices.Concat(current.CRDs, documents)
	}
	current.describe(step, documents)
	if event == "install" && len(step.Manifests) == 0 && !step.Preview.Uncertain() {
		p.Addf(step.LineOf("helm"), "%s renders no object; check its values", h.Chart)
	}
}

func (p *previewer) render(step scenario.Step, last revision, number int) (revision, error) {
	release, err := HelmRelease(step, runNamespace)
	if err != nil {
		return revision{}, err
	}
	if !release.HasValues() {
		release.Values = last.release.Values
	}
	preview, err := release.Preview(context.Background(), number, p.kubernetes)
	return revision{preview, release, step.Helm.Images}, err
}

// record enters an event, if there is one, and returns what Helm applies for it and for the tests, in that order.
func (h *history) record(current revision, event string, test bool) (documents []render.Document) {
	run := func(event string) {
		h.events = append(h.events, event)
		for _, hook := range current.Hooks {
			if slices.Contains(hook.Events, event) {
				documents = append(documents, hook.Document)
			}
		}
	}
	run("pre-" + event)
	switch event {
	case "install", "upgrade", "rollback":
		documents, h.revisions = append(documents, current.Objects...), append(h.revisions, current)
	case "delete":
		h.revisions = nil
	}
	run("post-" + event)
	if test {
		run("test")
	}
	return documents
}

func (h *history) nameHooksLeftOut() {
	for step, hooks := range h.hooks {
		for _, hook := range hooks {
			if !slices.ContainsFunc(hook.Events, func(event string) bool { return slices.Contains(h.events, event) }) {
				step.HooksLeftOut = append(step.HooksLeftOut, fmt.Sprintf("%s %v", hook.Object, hook.Events))
			}
		}
	}
}

// describe gives a step the manifests that it lacks. It has some if it is in a repeat.
func (r revision) describe(step *scenario.Step, documents []render.Document) {
	manifests, err := r.manifests(documents)
	if failure := cmp.Or(r.Failure, err); failure != nil {
		step.Preview.Failure = failure.Error()
	}
	step.Preview.AsksCluster = r.AsksCluster
	earlier := step.Manifests
	for _, m := range manifests {
		same := func(known scenario.Manifest) bool { return known.Ref() == m.Ref() && known.Namespace == m.Namespace }
		if !slices.ContainsFunc(earlier, same) {
			step.Manifests = append(step.Manifests, m)
		}
	}
}

// manifests puts an object that names no namespace in the release's.
func (r revision) manifests(documents []render.Document) (all []scenario.Manifest, _ error) {
	l := loader{Problems: check.NewProblems("")}
	for _, document := range documents {
		output := l.In(document.Source + " (as rendered)")
		texts, err := render.Plain(document.Text)
		if err != nil {
			output.Addf(1, "%v", err)
		}
		for _, text := range texts {
			all = append(all, l.manifestsIn(parseDocuments(text, output), output, nil)...)
		}
	}
	for i := range all {
		m := &all[i]
		scenario.SwapImages(m.Body.Node(), r.images)
		if !m.Ref().ClusterWide() {
			m.Namespace = cmp.Or(m.Namespace, r.release.Namespace)
		}
		if m.Namespace == runNamespace {
			m.Namespace = ""
		}
	}
	return all, l.Err()
}
