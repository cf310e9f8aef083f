package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// startingRelease is the release that a job's cluster starts on.
func (r Resolver) startingRelease(ctx context.Context, job Job) (release.Release, error) {
	switch from := job.Scenario.Cluster.UpgradeFrom; {
	case from == "":
		return job.Release, nil
	case job.Kubelet != nil:
		return job.Release, failure.Unsupportedf("a scenario with an upgrade moves its kubelets itself; leave out --component")
	case from != scenario.Previous:
		return r.Release(ctx, from)
	}
	previous := release.Version{Minor: job.Release.Version.Minor - 1, Patch: -1}
	start, err := r.Release(ctx, previous.String())
	if errors.Is(err, release.ErrUnknown) {
		return start, failure.Unsupportedf("there is no release of %s to upgrade from: %w", previous, err)
	}
	return start, err
}

// checkUpgradeOrder follows the versions through the steps, and says where they leave what Kubernetes supports.
func checkUpgradeOrder(s *scenario.Scenario, spec backend.Spec) error {
	from, to := spec.Release.Version, spec.UpgradeTo.Version
	switch {
	case to.Compare(from) < 0:
		return fmt.Errorf("going from %s to %s is a downgrade, which Kubernetes does not support", from, to)
	case to.Minor > from.Minor+1:
		return fmt.Errorf("going from %s to %s skips a minor release, which Kubernetes does not support", from, to)
	}
	controlPlane, names := from, s.Cluster.NodeNames()
	kubelets := make([]release.Version, len(spec.Nodes))
	for i, node := range spec.Nodes {
		kubelets[i] = cmp.Or(node.Kubelet, &spec.Release).Version
	}
	for _, step := range s.Steps {
		upgrade := s.Cluster.UpgradeOf(step)
		if upgrade.ControlPlane {
			controlPlane = to
		}
		// A kubelet must suit the control plane before its own turn, and after it.
		all := slices.Clone(kubelets)
		for _, name := range upgrade.Kubelets {
			kubelets[slices.Index(names, name)] = to
		}
		for _, kubelet := range append(all, kubelets...) {
			if err := release.CheckSkew(controlPlane, kubelet); err != nil {
				return fmt.Errorf("after the step on line %d, %w", step.Line, err)
			}
		}
	}
	return nil
}

// unlessAllowed makes a skew that Kubernetes does not support a reason to skip, unless the scenario asks for it.
func unlessAllowed(s *scenario.Scenario, skew error) error {
	if skew == nil || s.Cluster.AllowUnsupportedSkew {
		return nil
	}
	return failure.Unsupportedf("%w; to run it anyway, set cluster.allowUnsupportedSkew", skew)
}
