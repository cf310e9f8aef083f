// Package existing runs scenarios on a cluster that relapse did not start. It stays inside one namespace,
// and deletes only what it made.
package existing

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Backend is one context of a kubeconfig.
type Backend struct {
	// Release is the API server's.
	Release release.Release

	kubeconfig, context string
	config              *rest.Config
	// borrowed is the context's namespace, if the user may not create one.
	borrowed string
}

var plainVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)

// Open reads a kubeconfig, which it never changes, and asks its cluster what it is. No name means the current context.
func Open(ctx context.Context, kubeconfig, contextName string) (*Backend, error) {
	loading := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: contextName})
	raw, err := loading.RawConfig()
	if err != nil {
		return nil, failure.Inputf("reading the kubeconfig: %w", err)
	}
	b := &Backend{kubeconfig: kubeconfig, context: cmp.Or(contextName, raw.CurrentContext)}
	chosen := raw.Contexts[b.context]
	if chosen == nil {
		return nil, failure.Inputf("%s has no context %q; name one with --context", kubeconfig, b.context)
	}
	if b.config, err = loading.ClientConfig(); err != nil {
		return nil, failure.Inputf("reading %s: %w", kubeconfig, err)
	}
	progress.Sayf(ctx, "using the context %s of %s, at %s", b.context, kubeconfig, b.config.Host)
	if err := b.meet(ctx, chosen.Namespace); err != nil {
		return nil, failure.AsInfrastructure(fmt.Errorf("the context %s: %w", b.context, err))
	}
	return b, nil
}

func (b *Backend) meet(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	api, err := kube.New(b.config)
	if err != nil {
		return err
	}
	defer api.Close()
	version, err := api.Version(ctx)
	if err != nil {
		return err
	}
	if b.Release.Version, err = release.ParseVersion(plainVersion.FindString(version)); err != nil {
		return fmt.Errorf("its version is %q: %w", version, err)
	}
	switch err = createNamespace(ctx, api, "relapse-"+cache.NewID(), true); {
	case !apierrors.IsForbidden(err):
		return err
	case namespace == "":
		return failure.Inputf("it may not create a namespace, and names none; " +
			"set one with `kubectl config set-context --current --namespace NAME`")
	}
	b.borrowed = namespace
	progress.Sayf(ctx, "it may not create a namespace, so runs take turns in %s", namespace)
	return nil
}

// List implements run.Releases.
func (b *Backend) List(context.Context) ([]release.Release, error) {
	return []release.Release{b.Release}, nil
}

// Resolve implements run.Releases.
func (b *Backend) Resolve(_ context.Context, v release.Version) (release.Release, error) {
	if own := b.Release.Version; v != own && (v.Patch >= 0 || v.Minor != own.Minor) {
		return release.Release{}, fmt.Errorf("%w: the cluster runs %s", release.ErrUnknown, own)
	}
	return b.Release, nil
}

// LocalRelease implements backend.Backend.
func (b *Backend) LocalRelease(_ context.Context, name string) (release.Release, error) {
	return release.Release{}, failure.Inputf("%s cannot be put on a cluster that exists", name)
}

// Abilities implements backend.Backend.
func (b *Backend) Abilities() backend.Abilities { return backend.Abilities{} }

// Capacity implements backend.Backend.
func (b *Backend) Capacity() int {
	if b.borrowed != "" {
		return 1
	}
	return 4
}

// TrimParked implements backend.Backend.
func (b *Backend) TrimParked(context.Context, int) error { return nil }

// Prepare implements backend.Backend.
func (b *Backend) Prepare(ctx context.Context, spec backend.Spec) (backend.Plan, error) {
	s := spec.Scenario
	if len(s.Breaks) > 0 {
		return nil, failure.Unsupportedf(
			"the scenario is known to crash the %s, so it is not run on a cluster that exists", s.Breaks[0])
	}
	if need := cmp.Or(s.BeyondNamespace(), nodeNeed(spec)); need != "" {
		return nil, failure.Unsupportedf(
			"the scenario has %s, and with --kubeconfig relapse stays inside one namespace and enters no node", need)
	}
	p := &plan{backend: b, scenario: s, key: cache.NewID()}
	if spec.NetworkPolicies {
		var err error
		if p.enforcer, err = b.findEnforcer(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// nodeNeed names something that takes relapse's own nodes, or is empty.
func nodeNeed(spec backend.Spec) string {
	s := spec.Scenario
	if len(s.Cluster.Nodes) > 0 || s.Cluster.Runtime != "" || spec.Kubelet != nil ||
		len(spec.FeatureGates)+len(spec.Flags) > 0 || len(spec.Upgrades) > 0 || s.Cluster.IPFamily != "" {
		return "settings for its nodes or components"
	}
	if len(spec.Addons) > 0 {
		return "the add-on " + spec.Addons[0]
	}
	var variables []string
	for _, step := range s.AllSteps() {
		if step.Kubectl != nil {
			return "a kubectl step, which runs on a node"
		}
		variables = append(variables, scenario.VariablesOf(step)...)
	}
	for _, o := range s.Observations() {
		if o.Need().Source == scenario.Probes {
			return "an http or metric line, which is asked from a node"
		}
		variables = append(variables, scenario.VariablesOf(o)...)
	}
	if at := slices.IndexFunc(variables, nodeVariable.MatchString); at >= 0 {
		return "((" + variables[at] + "))"
	}
	return ""
}

var nodeVariable = regexp.MustCompile(`^node(\.|$)`)

type plan struct {
	backend  *Backend
	scenario *scenario.Scenario
	// key is never the same twice, since nothing says that the cluster is as it was.
	key string
	// enforcer is the DaemonSet that enforces NetworkPolicies, if the run has one.
	enforcer string
}

func (p *plan) Key() string { return p.key }

func (p *plan) Notes() []string {
	notes := []string{
		fmt.Sprintf("it ran on the context %s, of which only the API server's health was checked", p.backend.context),
	}
	if p.enforcer != "" {
		notes = append(notes, "NetworkPolicies were left to "+p.enforcer+", and no step waited for it to take them up")
	}
	return notes
}

func (p *plan) Unpark(context.Context, bool) (backend.Cluster, bool) { return nil, false }

func (p *plan) Close() {}
