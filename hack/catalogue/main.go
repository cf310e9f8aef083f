// Command catalogue enters the results of a sweep into scenarios/measured.json, and writes
// docs/catalogue.md from that. With no results it only writes the page.
package main

import (
	"errors"
	"log"
	"os"
	"slices"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

func main() {
	if err := update(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func update(resultDirs []string) error {
	measured, measuredErr := catalogue.Measurements()
	scenarios, err := catalogue.All()
	if err = errors.Join(err, measuredErr); err != nil {
		return err
	}
	for _, dir := range resultDirs {
		results, err := report.Load(dir)
		if err != nil {
			return err
		}
		for _, run := range results.Results {
			if slices.Contains(catalogue.Names(), run.Scenario) {
				enter(measured, run)
			}
		}
	}
	data, err := os.Create(catalogue.MeasuredFile)
	if err != nil {
		return err
	}
	return errors.Join(report.WriteJSON(data, measured), data.Close(),
		os.WriteFile("docs/catalogue.md", catalogue.Page(scenarios, measured), 0o644))
}

func enter(measured catalogue.Measured, r result.Result) {
	plain := r.Runtime == scenario.Containerd && r.RuntimeAsked == "" &&
		r.ControlPlane == "" && r.Origin == "" && r.Expected != judge.Healthy
	if r.Fidelity != "exact" || !plain || r.Reason == result.Interrupted {
		return
	}
	row := measured.Scenarios[r.Scenario]
	if row.Verdicts == nil {
		row.Verdicts = map[string]judge.Verdict{}
	}
	if row.Reasons == nil {
		row.Reasons = map[string]string{}
	}
	if row.Verdicts[r.Kubernetes], row.Reasons[r.Kubernetes] = r.Verdict, r.Reason; r.Reason == "" {
		delete(row.Reasons, r.Kubernetes)
	}
	measured.Scenarios[r.Scenario] = row
}
