// Package helm runs Helm's own actions on a cluster, and keeps the API server's answer about each object.
// It reads none of the user's Helm settings, environment or kubeconfig.
package helm

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Helm would take the name of this program, and its command would then conflict with that on a kept cluster.
func init() { helmkube.ManagedFieldsManager = "helm" }

// These are as in Helm's command.
const maxHistory, statusWorkers = 10, 8

// Server-side apply is Helm's default. Before this release it is in beta, and cannot create every object.
var serverSideSince = version.MajorMinor(1, 22)

// Command is what a helm step asks for.
type Command struct {
	Step    scenario.Helm
	Release render.Release
	// Patience is how long Helm may wait for hooks, tests and objects, all told.
	Patience time.Duration
	Observer Observer
}

// Object is one that a chart has rendered. It has no Resource if the cluster cannot take it.
type Object struct {
	*unstructured.Unstructured
	Resource kube.Resource
}

// Observer follows what Helm does. An error from it ends the command, and is no refusal.
type Observer interface {
	// Reading comes before Helm looks at an object in the cluster, changes it or deletes it.
	Reading(ctx context.Context, object Object) error
	// Sending comes before objects are applied, and may change them.
	Sending(ctx context.Context, objects []Object) error
	// Stored comes once the API server has an object, before Helm goes on to the next kind. Calls may overlap.
	Stored(ctx context.Context, object Object) error
}

// Outcome is what a command has done, even if it failed.
type Outcome struct {
	// Names are those of the objects that were applied.
	Names []string
	// Answers has the objects that were rejected or warned about, each with its namespace.
	Answers []timeline.Answer
}

// Run does what `helm upgrade --install`, `helm rollback` or `helm uninstall` does, and then perhaps `helm test`.
// Where one of those would fail, it returns a *failure.Rejected, unless the cluster gave no answer.
// Rendering a chart cannot be cancelled.
func Run(ctx context.Context, api *kube.Client, command Command) (Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting, stopWaiting := context.WithTimeout(ctx, command.Patience)
	defer stopWaiting()
	c, err := newClient(ctx, api, command)
	if err != nil {
		return Outcome{}, err
	}
	s := session{Command: command, client: c, config: action.NewConfiguration()}
	s.config.SetLogger(slog.DiscardHandler)
	if err := s.config.Init(c.access, command.Release.Namespace, "secret"); err != nil {
		return Outcome{}, err
	}
	s.config.KubeClient = c
	s.waitOptions = []helmkube.WaitOption{
		helmkube.WithWaitContext(waiting), helmkube.WithStatusComputeWorkers(statusWorkers),
	}
	return s.conclude(ctx, s.run(ctx))
}

type session struct {
	Command
	client      *client
	config      *action.Configuration
	waitOptions []helmkube.WaitOption
}

func (s session) run(ctx context.Context) (err error) {
	switch {
	case s.Step.Chart != "":
		err = s.deploy(ctx)
	case s.Step.Rollback > 0:
		err = s.rollBack()
	case s.Step.Uninstall:
		err = s.uninstall()
	}
	if err != nil || !s.Step.Test || s.Step.DryRun {
		return err
	}
	return s.test()
}

// conclude tells a refusal from a failure to get an answer. Helm's errors do not keep their causes.
func (s session) conclude(ctx context.Context, err error) (Outcome, error) {
	outcome := Outcome{Names: s.client.names, Answers: s.client.journal.answers(err != nil)}
	if err == nil || ctx.Err() != nil {
		return outcome, err
	}
	if broken := s.client.journal.broken(); broken != nil {
		return outcome, broken
	}
	for _, answer := range outcome.Answers {
		if !strings.Contains(err.Error(), answer.Rejected) {
			err = errors.Join(err, errors.New(answer.Rejected))
		}
	}
	return outcome, &failure.Rejected{Err: err}
}

func (s session) waitStrategy() helmkube.WaitStrategy {
	if s.Step.Wait {
		return helmkube.StatusWatcherStrategy
	}
	return helmkube.HookOnlyStrategy
}

func (s session) dryRunStrategy() action.DryRunStrategy {
	if s.Step.DryRun {
		return action.DryRunServer
	}
	return action.DryRunNone
}

func (s session) forceConflicts() bool { return s.Step.ForceConflicts && s.client.serverSide }

func (s session) deploy(ctx context.Context) error {
	loaded, values, err := s.Release.Load()
	if err != nil {
		return err
	}
	// Each request and wait ends with ctx. If Helm had it too, it would return while they were still under way.
	ctx = context.WithoutCancel(ctx)
	switch _, err = s.config.Releases.History(s.Release.Name); {
	case errors.Is(err, driver.ErrReleaseNotFound):
		return s.install(ctx, loaded, values)
	case err != nil:
		return err
	}
	return s.upgrade(ctx, loaded, values)
}

func (s session) install(ctx context.Context, loaded *chart.Chart, values map[string]any) error {
	install := action.NewInstall(s.config)
	install.ReleaseName, install.Namespace = s.Release.Name, s.Release.Namespace
	install.ServerSideApply, install.ForceConflicts = s.client.serverSide, s.forceConflicts()
	install.WaitStrategy, install.WaitOptions, install.Timeout = s.waitStrategy(), s.waitOptions, s.Patience
	install.DryRunStrategy, install.PostRenderer = s.dryRunStrategy(), swapping(s.Step.Images)
	if _, err := install.RunWithContext(ctx, loaded, values); err != nil || !s.Step.DryRun {
		return err
	}
	return s.client.tryOut(loaded.CRDObjects())
}

func (s session) upgrade(ctx context.Context, loaded *chart.Chart, values map[string]any) error {
	upgrade := action.NewUpgrade(s.config)
	upgrade.Namespace, upgrade.MaxHistory = s.Release.Namespace, maxHistory
	upgrade.ForceConflicts = s.forceConflicts()
	upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.Timeout = s.waitStrategy(), s.waitOptions, s.Patience
	upgrade.DryRunStrategy, upgrade.PostRenderer = s.dryRunStrategy(), swapping(s.Step.Images)
	if _, err := upgrade.RunWithContext(ctx, s.Release.Name, loaded, values); err != nil || !s.Step.DryRun {
		return err
	}
	return s.client.tryOut(nil)
}

func (s session) rollBack() error {
	rollback := action.NewRollback(s.config)
	rollback.Version, rollback.MaxHistory = s.Step.Rollback, maxHistory
	rollback.ForceConflicts = s.forceConflicts()
	rollback.WaitStrategy, rollback.WaitOptions, rollback.Timeout = s.waitStrategy(), s.waitOptions, s.Patience
	return rollback.Run(s.Release.Name)
}

func (s session) uninstall() error {
	uninstall := action.NewUninstall(s.config)
	uninstall.WaitStrategy, uninstall.WaitOptions, uninstall.Timeout = s.waitStrategy(), s.waitOptions, s.Patience
	_, err := uninstall.Run(s.Release.Name)
	return err
}

func (s session) test() error {
	testing := action.NewReleaseTesting(s.config)
	testing.Namespace, testing.WaitOptions, testing.Timeout = s.Release.Namespace, s.waitOptions, s.Patience
	tested, cleanUp, err := testing.Run(s.Release.Name)
	cleanUpErr := cleanUp() // it repeats a test's failure
	if err != nil {
		return err
	}
	isTest := func(hook *release.Hook) bool { return slices.Contains(hook.Events, release.HookTest) }
	if tested, known := tested.(*release.Release); known && !slices.ContainsFunc(tested.Hooks, isTest) {
		return s.client.journal.abort(errors.New("the release has no test, so none has passed; remove `test: true`"))
	}
	return cleanUpErr
}
