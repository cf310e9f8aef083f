package draft

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario"
)

// startFromApplication writes nothing until it has a draft, so a refusal or an interruption leaves no folder.
func (d *Drafter) startFromApplication(name string) (err error) {
	given := len(d.Source.Paths) > 0
	switch {
	case d.NoRun:
		return errors.New("--no-run goes with --report")
	case (d.Good == "") != (d.Bad == "") || d.Good != "" && !given:
		return errors.New("comparing releases takes all of -f, --good and --bad")
	case d.Good != "":
		err = run.CheckReleases(d.Good, d.Bad)
	}
	a := &application{Application: app.Example(), name: name, watch: d.Watch}
	if err == nil && given {
		a.Application, err = d.Source.Read()
	}
	if err != nil {
		return err
	}
	for _, note := range a.Notes {
		fmt.Fprintln(d.Out, "note:", printable.Text(note))
	}
	d.subject = a
	installed, err := d.probe()
	if err != nil {
		return err
	}
	if failure := installed.Steps[0].Preview.Failure; failure != "" {
		fmt.Fprintln(d.Out, "note: the chart does not render with no cluster:", printable.Text(failure))
	}
	a.begin(installed, given)
	if a.fixed[0].Ready == nil && d.Good == "" && installed.Steps[0].Helm == nil {
		fmt.Fprintln(d.Out,
			"note: there is no workload to wait for, so the draft checks only that the manifests are accepted")
	}
	if d.Good != "" {
		return nil
	}
	s, err := d.write()
	if err == nil {
		fmt.Fprintf(d.Out, "wrote %s; check its signatures, then run: relapse run %s -k VERSION --reuse\n",
			s.Source, shellescape.Quote(d.Dir))
	}
	return err
}

// application is the subject of a draft for manifests or a chart.
type application struct {
	app.Application
	name  string
	watch time.Duration
	// shares is set if it stays inside its namespace, and learned once runs have given the signatures.
	shares, learned bool
	bug, fixed      []scenario.Observation
}

// begin sets the signatures for before any run. They ask whether the workloads come up.
func (a *application) begin(installed *scenario.Scenario, given bool) {
	if a.shares = installed.SideEffect() == ""; installed.Steps[0].Preview.Failure == "" {
		a.fixed = probe.Check(installed)
	}
	// Only Helm will know all of a chart's workloads.
	chart := a.Steps[0].Helm
	if len(a.fixed) == 0 || chart != nil {
		a.fixed = append(a.fixed, probe.Succeeded(probe.InstallStep))
	}
	if !given {
		a.bug = []scenario.Observation{{Event: &scenario.EventMatch{Type: "Warning",
			Message: "the words of the report"}}}
	}
}

func (a *application) Probe() probe.Probe {
	return probe.Probe{App: a.Application, Name: a.name, Watch: a.watch}
}

func (a *application) Learn(good, bad *behaviour.Behaviour) (judge.Verdict, error) {
	bug, fixed, err := behaviour.Signatures(good, bad, a.watch, true)
	if err != nil {
		return "", fmt.Errorf("%w between the two releases within %s; try a longer --watch, or add the steps "+
			"that trigger the bug", err, a.watch)
	}
	a.bug, a.fixed, a.learned = bug, fixed, true
	return judge.Fixed, nil
}

func (a *application) Draft() *probe.Draft {
	d := probe.NewDraft(a.name, a.Application)
	d.Summary, d.Bug, d.Fixed = "Say in one line what goes wrong", a.bug, a.fixed
	if a.shares {
		d.Isolation = "namespace"
	}
	if slices.ContainsFunc(d.Signatures(), func(line scenario.Observation) bool { return line.Step != nil }) {
		d.Steps = probe.Tolerant(d.Steps, probe.InstallStep)
		if chart := d.Steps[0].Helm; chart != nil && !a.learned {
			chart.Wait, d.Steps[0].Timeout = true, scenario.Duration(2*time.Minute)
		}
		d.Above["steps"] = "With allowFailure, a rejected manifest is judged, and is no error."
	}
	d.Beside["isolation"] = "runs share a cluster; remove this to use faults, journals or cluster-wide objects"
	d.Beside["namespaces"], d.Beside["images"] = "created, and kept as the manifests name them",
		"loaded from the host's engine"
	switch {
	case a.learned:
		d.Above["bug"] = "What only the bad release showed, with names, UIDs, addresses and times masked. " +
			"Every line must hold."
		d.Above["fixed"] = "What only the good release showed."
		return d
	case a.bug != nil:
		d.Above["bug"] = "What a release with the bug shows, in the report's own words. Every line must hold."
		d.Above["fixed"] = "What a release without it shows. The bug must not pass through this on its way."
	default:
		d.Above["fixed"] = "What holds when the application works. " +
			"If it has not held within the timeout, the verdict is bug.\n" +
			"To look for one bug, add what it shows, such as `bug: [{event: {message: the words of the report}}]`."
	}
	d.Footer = "What is known; `relapse run` checks each.\ncases:\n" +
		"  - {kubernetes: 1.34.3, expect: bug}\n  - {kubernetes: 1.33.4, expect: fixed}"
	return d
}
