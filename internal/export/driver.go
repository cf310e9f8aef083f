package export

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/wholefile"
)

// Options is what `relapse export` is asked for.
type Options struct {
	Load load.Options
	Case string
	// Release is by default the bisect's bad end, or else one on which a case expects the bug.
	Release string
	// Bisect, if set, is the results of a bisect of the scenario.
	Bisect string
	// NoRun goes without a run, and so without its evidence.
	NoRun bool
	Out   string
}

// Export is one whose input has been checked.
type Export struct {
	Options
	source Source
}

// Answer is what `relapse export` says.
type Answer struct {
	Out        string `json:"out"`
	Kubernetes string `json:"kubernetes"`
	// DockerHost is the engine that has the node image.
	DockerHost string `json:"dockerHost"`
	*Reproduction
	// MadeUp names the secret variables, which have other values in the reproduction.
	MadeUp []string `json:"madeUp,omitempty"`
	// Run is the one that the issue quotes.
	Run *result.Result `json:"run,omitempty"`
}

// Prepare reads and checks all that needs no engine.
func Prepare(ctx context.Context, word string, o Options) (*Export, error) {
	s, err := catalogue.FindTriggered(word, o.Case, o.Load)
	if err != nil {
		return nil, err
	}
	redact.FromContext(ctx).LearnScenario(s)
	e := &Export{Options: o, source: Source{Scenario: s, MadeUp: redact.SecretVars(s)}}
	if len(e.source.MadeUp) > 0 {
		o.Load.Vars = maps.Clone(o.Load.Vars)
		for i, name := range e.source.MadeUp { // in base64, which a Secret takes under any key
			o.Load.Vars[name] = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "made-up-%04d", i+1))
		}
		if e.source.Scenario, err = catalogue.FindTriggered(word, o.Case, o.Load); err != nil {
			return nil, fmt.Errorf("with made-up values for its secret variables: %w", err)
		}
	}
	if o.Bisect != "" {
		if e.source.Bisect, err = bisectOf(s.Name, o.Bisect); err != nil {
			return nil, err
		}
		e.Release = cmp.Or(e.Release, badEnd(e.source.Bisect))
	}
	known, _ := run.CaseRelease(s, judge.Bug)
	e.Release, e.Out = cmp.Or(e.Release, known, s.Case.Kubernetes), cmp.Or(o.Out, s.Name+"-export")
	if e.Release != "" {
		err = run.CheckReleases(e.Release)
	}
	return e, cmp.Or(err, wholefile.CheckNewFolder(e.Out))
}

func bisectOf(name, path string) (*result.Bisect, error) {
	loaded, err := report.Load(path)
	if err != nil {
		return nil, fmt.Errorf("--bisect: %w", err)
	}
	for _, part := range append([]*report.Report{loaded}, loaded.Searches...) {
		if b := part.Bisect; b != nil && b.Scenario == name && b.Before != nil && b.After != nil {
			return b, nil
		}
	}
	return nil, fmt.Errorf("--bisect: %s has no boundary for %s; name the results of a bisect that found one",
		path, name)
}

func badEnd(b *result.Bisect) string {
	end := b.After
	if end.Verdict == judge.Fixed {
		end = b.Before
	}
	return cmp.Or(end.Origin, end.Kubernetes)
}

// Run writes the reproduction. describe says how plain kind starts the cluster of a job.
func (e *Export) Run(
	ctx context.Context, runner *run.Runner, describe func(context.Context, run.Job) (Cluster, error),
) (*Answer, error) {
	rel, err := runner.Release(ctx, e.Release)
	if err != nil {
		return nil, err
	}
	from, job := e.source, run.Job{Scenario: e.source.Scenario, Release: rel}
	from.Kubernetes = rel.Version.String()
	if from.Cluster, err = describe(ctx, job); failure.Is[*failure.Unsupported](err) {
		return nil, failure.Inputf("%s cannot run on %s: %v", job.Scenario.Name, rel, err)
	} else if err != nil {
		return nil, err
	}
	if !e.NoRun {
		from.Run = new(runner.Run(ctx, job))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	made := New(from, redact.FromContext(ctx))
	return &Answer{e.Out, from.Kubernetes, from.Cluster.DockerHost, made, from.MadeUp, from.Run}, made.Write(e.Out)
}

// ExitCode is 0 unless a run has failed to show the bug.
func (a *Answer) ExitCode() int {
	switch {
	case a.Run == nil || a.Run.Verdict == judge.Bug:
		return 0
	case a.Run.Verdict.Decided():
		return report.ExitContradicted
	}
	return report.ExitUndecided
}
