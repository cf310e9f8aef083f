package hunt

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/relapse-project/relapse/internal/app"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Application returns the scenario in which an application is hunted. samples names the files of what its controller
// acts on, if the application does not have that. With a command, that does the work and is the judge.
func Application(
	ctx context.Context, source app.Source, samples []string, command *load.Command,
) (s *scenario.Scenario, err error) {
	path, _ := filepath.Abs(source.Paths[0]) // reading it reports a failure
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(path)), ".")
	if !scenario.ValidName(name) {
		name = "application"
	}
	controller := probe.Controller{Name: name, Dir: source.Paths[0] + " as ", Command: command}
	if source.KeepNamespaces = true; command != nil {
		source.Paths = append(source.Paths, samples...)
		controller.App, err = source.Read()
	} else {
		controller.App, controller.Sample, err = source.ReadController(samples)
	}
	if err != nil {
		return nil, err
	}
	for _, note := range controller.App.Notes {
		progress.Sayf(ctx, "note: %s", note)
	}
	if s, err = controller.Scenario(); err != nil {
		return nil, err
	}
	for _, step := range s.Steps {
		if step.Delete != nil {
			progress.Sayf(ctx, "the sample to create, delete and create again: %s", step.Delete.Object)
		}
	}
	return s, nil
}
