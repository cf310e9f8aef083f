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
		return job.Release, failure.Unsupportedf(
			"a scenario with an upgrade moves its kubelets itself; leave out --component")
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

// UpgradePath lists the newest release of each minor between two, and then the later of the two.
// It returns a *failure.Unsupported if one is not available.
func (r Resolver) UpgradePath(
	ctx context.Context, from release.Version, to release.Release,
) ([]release.Release, error) {
	var path []release.Release
	for minor := from.Minor + 1; minor < to.Version.Minor; minor++ {
		between := release.Version{Minor: minor, Patch: -1}
		next, err := r.Releases.Resolve(ctx, between)
		if errors.Is(err, release.ErrUnknown) {
			return nil, failure.Unsupportedf("an upgrade from %s to %s goes through %s: %w", from, to, between, err)
		} else if err != nil {
			return nil, err
		}
		path = append(path, next)
	}
	return append(path, to), nil
}

// checkUpgradeOrder follows the versions through the steps, and says where they leave what Kubernetes supports.
func checkUpgradeOrder(s *scenario.Scenario, spec backend.Spec) error {
	controlPlane, names := spec.Release.Version, s.Cluster.NodeNames()
	kubelets := make([]release.Version, len(spec.Nodes))
	for i, node := range spec.Nodes {
		kubelets[i] = cmp.Or(node.Kubelet, &spec.Release).Version
	}
	path := scenario.UpgradePath{Releases: spec.UpgradeVersions()}
	if err := checkJump(controlPlane, path.Releases[0]); err != nil {
		return err
	}
	for _, step := range s.Steps {
		if step.Upgrade == nil {
			continue
		}
		for _, to := range path.Take(*step.Upgrade) {
			if step.Upgrade.ControlPlane() {
				if err := checkJump(controlPlane, to); err != nil {
					return err
				}
				controlPlane = to
			}
			// A kubelet must suit the control plane before its own turn, and after it.
			all := slices.Clone(kubelets)
			for _, name := range step.Upgrade.Kubelets(s.Cluster) {
				kubelets[slices.Index(names, name)] = to
			}
			for _, kubelet := range append(all, kubelets...) {
				if err := release.CheckSkew(controlPlane, kubelet); err != nil {
					return fmt.Errorf("after the step on line %d, %w", step.Line, err)
				}
			}
		}
	}
	return nil
}

func checkJump(from, to release.Version) error {
	switch {
	case to.Compare(from) < 0:
		return fmt.Errorf("going from %s to %s is a downgrade, which Kubernetes does not support", from, to)
	case to.Minor > from.Minor+1:
		return fmt.Errorf("going from %s to %s skips a minor release, which Kubernetes does not support", from, to)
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
