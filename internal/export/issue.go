package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

// mostQuoted is how much of the manifests an issue has in its text. GitHub takes 65,536 characters in all.
const mostQuoted = 30_000

// page is Markdown under the headings of Kubernetes' form for a bug.
type page struct{ strings.Builder }

func (p *page) say(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// quote fences text, whatever fences it has itself.
func (p *page) quote(language string, lines ...string) {
	p.WriteString(report.Fenced(language, strings.TrimRight(strings.Join(lines, "\n"), "\n")) + "\n")
}

func issue(from Source, r *Reproduction, secrets *redact.Redactor) []byte {
	s, p := from.Scenario, &page{}
	p.say("# %s", strings.Join(strings.Fields(cmp.Or(s.Summary, s.Name)), " "))
	p.say("### What happened?")
	p.happened(from)
	p.say("### What did you expect to happen?")
	p.say("All of this should hold after the steps:")
	p.quote("", described(s.Fixed)...)
	p.say("### How can we reproduce it?")
	p.reproduction(from, r)
	p.say("### Which releases have it?")
	p.releases(from)
	if len(s.References) > 0 {
		p.say("### Anything else we need to know?")
		p.say("- %s", strings.Join(s.References, "\n- "))
	}
	return []byte(printable.Text(secrets.Text(strings.TrimSuffix(p.String(), "\n"))))
}

func described[T fmt.Stringer](parts []T) (lines []string) {
	for _, part := range parts {
		lines = append(lines, part.String())
	}
	return lines
}

func evidence(run *result.Result) []string {
	lines := slices.Clone(run.Evidence)
	for _, workload := range run.Workloads {
		lines = append(lines, workload.Lines()...)
	}
	return append(lines, run.WitnessLine())
}

func (p *page) happened(from Source) {
	run := from.Run
	if run == nil {
		p.say("**The steps were not run for this text, so it has no evidence from Kubernetes %s.**", from.Kubernetes)
		return
	}
	on := strings.TrimSpace(fmt.Sprintf("Kubernetes %s with %s %s", run.Kubernetes, run.Runtime, run.RuntimeVersion))
	if run.Verdict == judge.Bug {
		p.say("On %s, the steps below gave this:", on)
	} else {
		p.say("**The bug did not show on %s: the verdict was `%s`.**", on, run.Verdict)
	}
	p.quote("", evidence(run)...)
	if len(run.Notes) > 0 {
		p.say("That run was on a kind cluster that relapse started, with these differences:")
		p.quote("", run.Notes...)
	}
	if fidelity := from.Scenario.Fidelity; fidelity != "" && fidelity != "exact" {
		p.say("The reproduction is %s: it brings about the state that the defect leaves, and is not the defect itself.",
			fidelity)
	}
}

func (p *page) reproduction(from Source, r *Reproduction) {
	p.say("Run `sh %s` in the attached folder. It needs kind and kubectl, starts a cluster of its own from `%s`, "+
		"and exits with 1 if it sees the bug, 0 if it sees the fix and 125 if it cannot tell. The steps are:",
		ScriptFile, from.Cluster.StockImage)
	p.quote("", numbered(from.Scenario.Steps, "")...)
	if len(r.NotCarriedOver) > 0 {
		p.say("**The script cannot do these parts.** " +
			"It ends at such a step, and takes such an observation for unknown:")
		p.quote("", described(r.NotCarriedOver)...)
	}
	if len(r.Notes) > 0 {
		p.quote("", r.Notes...)
	}
	if len(from.MadeUp) > 0 {
		p.say("These variables are secret, and have made-up values: `%s`.", strings.Join(from.MadeUp, "`, `"))
	}
	room := mostQuoted
	for _, name := range slices.Sorted(maps.Keys(r.contents)) {
		content := r.contents[name]
		switch {
		case !strings.HasPrefix(name, manifestsDir):
		case slices.Contains(r.WithSecrets, name):
			p.say("`%s` has a secret, and is not quoted here.", name)
		case len(content) <= room:
			room -= len(content)
			p.say("<details><summary>%s</summary>", name)
			p.quote("yaml", string(content))
			p.say("</details>")
		}
	}
}

func numbered(steps []scenario.Step, within string) (lines []string) {
	for i, step := range steps {
		number := fmt.Sprint(within, i+1, ".")
		lines = append(lines, number+" "+step.String())
		if step.Repeat != nil {
			lines = append(lines, numbered(step.Repeat.Steps, "  "+number)...)
		}
	}
	return lines
}

func (p *page) releases(from Source) {
	measured := catalogue.MeasurementOf(from.Scenario).Verdicts
	if b := from.Bisect; b != nil {
		p.say("A bisect found this boundary:")
		p.quote("", report.BisectLines(b)...)
		for _, end := range []*result.Result{b.Before, b.After} {
			p.quote("", append([]string{fmt.Sprintf("%s: %s", end.Tested(), end.Verdict)}, evidence(end)...)...)
		}
		if b.Compare != "" {
			p.say("The changes between the two: %s", b.Compare)
		}
	} else if len(measured) == 0 {
		p.say("No bisect was given, so it is not known which other releases have it.")
	}
	if len(measured) == 0 {
		return
	}
	var spans []judge.Span
	for _, version := range slices.SortedFunc(maps.Keys(measured), release.CompareText) {
		spans = judge.Extend(spans, version, measured[version])
	}
	var lines []string
	for _, span := range spans {
		lines = append(lines, fmt.Sprintf("%s: %s", span.Releases(), span.Verdict))
	}
	p.say("relapse's catalogue has these verdicts, from a sweep of %d releases that leaves out most patches:",
		len(measured))
	p.quote("", lines...)
}
