package identify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// weighRelease takes, of several releases, the one that fits the bug best: any of them may be where it failed.
// A release that is said to work counts only for a line that stands in such a passage itself.
func (s *Search) weighRelease(of *scenario.Scenario, aboutFix bool) reason {
	named, source := s.versions.of(of.Identify.Component)
	if aboutFix && len(named) == 0 {
		named, source = s.versions[saidToWork], "the text names"
	}
	if s.Release != nil {
		named, source = []release.Version{*s.Release}, "you gave"
	}
	switch {
	case len(named) > 0:
	case isPast(of):
		text := fmt.Sprintf("only old releases (%s) have the defect; give yours with -k", of.Identify.Releases)
		return reason{Possible, false, text}
	case len(s.versions[ofClient]) > 0:
		return reason{Likely, false, "only kubectl's own version is given, and not the cluster's; give that with -k"}
	default:
		return reason{Likely, false, "the release is not known; give it with -k"}
	}
	best := reason{allows: -1}
	for _, version := range named {
		r := weighVersion(of, version)
		if r.allows > best.allows || r.allows == best.allows && r.supports && !best.supports {
			r.text = fmt.Sprintf("%s %s, %s", source, version, r.text)
			best = r
		}
	}
	if best.allows != Unlikely || s.Release != nil {
		return best
	}
	couldBeNewer := func(server release.Version) bool {
		return isNear(server, func(v release.Version) bool { return inRange(v, of.Identify.Releases) })
	}
	if of.Cluster.AllowUnsupportedSkew && len(s.versions[ofKubelet]) == 0 &&
		slices.ContainsFunc(s.versions[ofServer], couldBeNewer) {
		return reason{Possible, false, "the bug needs a kubelet that is newer than the server, and no kubelet's release " +
			"is given"}
	}
	for _, version := range s.versions.ofSkewedNodes(of.Identify.Component) {
		if r := weighVersion(of, version); r.allows > Unlikely {
			return reason{Possible, false, fmt.Sprintf("%s, but a node may run %s, %s", best.text, version, r.text)}
		}
	}
	return best
}

// weighVersion asks a measurement first, then upstream's range, and then the measured releases on either side.
func weighVersion(of *scenario.Scenario, version release.Version) reason {
	version.Suffix = ""
	has := catalogue.HasBug(of)
	if bug, measured := has[version]; measured && bug {
		return reason{Likely, true, "which has the bug"}
	} else if measured {
		return reason{Unlikely, false, "which was measured, and does not have the bug"}
	}
	var older, newer *release.Version
	for _, measured := range slices.SortedFunc(maps.Keys(has), release.Version.Compare) {
		switch {
		case version.Patch < 0 && measured.Minor == version.Minor && has[measured]:
			return reason{Likely, true, fmt.Sprintf("and %s has the bug", measured)}
		case measured.Compare(version) < 0:
			older = &measured
		case newer == nil:
			newer = &measured
		}
	}
	upstream, faulty := of.Identify.Releases, map[int]bool{}
	for measured, bug := range has {
		if bug {
			faulty[measured.Minor] = true
		}
	}
	switch {
	case isPast(of) && !isNear(version, func(v release.Version) bool { return inRange(v, upstream) }):
		return reason{Unlikely, false, fmt.Sprintf("which is far outside the bug's range (%s)", upstream)}
	case isPast(of) && !inRange(version, upstream):
		return reason{Possible, false, fmt.Sprintf("and only %s has the defect, but a node may be that old", upstream)}
	case upstream != "" && !inRange(version, upstream):
		return reason{Unlikely, false, "which was not measured, and is outside the bug's range (" + upstream + ")"}
	case older != nil && newer != nil && has[*older] && has[*newer]:
		return reason{Likely, true, fmt.Sprintf("which is between %s and %s, and both have the bug", older, newer)}
	case older != nil && has[*older]:
		return reason{Likely, false, fmt.Sprintf("which was not measured; %s before it has the bug", older)}
	case newer != nil && has[*newer]:
		return reason{Likely, false, fmt.Sprintf("which was not measured; %s after it has the bug", newer)}
	case upstream == "" && len(faulty) > 0 && !isNear(version, func(v release.Version) bool { return faulty[v.Minor] }):
		return reason{Unlikely, false, "which was not measured, and is far from each release that has the bug"}
	case older != nil || newer != nil:
		return reason{Possible, false, "which was not measured; the nearest releases that were do not have the bug"}
	case upstream != "":
		return reason{Likely, true, fmt.Sprintf("which was not measured, but is inside the bug's range (%s)", upstream)}
	}
	return reason{Likely, false, "which was not measured"}
}

// isNear says whether a minor that fits is within the skew that Kubernetes allows between the parts of a cluster.
func isNear(version release.Version, fits func(release.Version) bool) bool {
	const skew = 3
	for minor := max(0, version.Minor-skew); minor <= version.Minor+skew; minor++ {
		if fits(release.Version{Minor: minor, Patch: -1}) {
			return true
		}
	}
	return false
}

// isPast says whether the defect is in releases that cannot be run, so that the scenario induces its symptom in others.
func isPast(s *scenario.Scenario) bool { return s.Fidelity == "induced" && s.Identify.Releases != "" }

// inRange takes a minor alone for any of its patches.
func inRange(version release.Version, constraint string) bool {
	patches := []int{version.Patch}
	if version.Patch < 0 {
		patches = []int{0, 999}
	}
	return slices.ContainsFunc(patches, func(patch int) bool {
		ok, _ := release.Version{Minor: version.Minor, Patch: patch}.Satisfies(constraint) // the loader checked it
		return ok
	})
}
