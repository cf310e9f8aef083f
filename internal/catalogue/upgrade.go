package catalogue

import (
	"slices"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

// HasBug says, of each release that is known, whether it has the scenario's bug. Any other release is unknown.
// A scenario that was not measured is known by its cases.
func HasBug(s *scenario.Scenario) map[release.Version]bool {
	has := map[release.Version]bool{}
	if !isOfReleases(s) {
		return has
	}
	for _, c := range s.Cases {
		if version, err := release.ParseVersion(c.Kubernetes); err == nil && version.Patch >= 0 && !c.IsControl() {
			has[version] = has[version] || c.Expect == string(judge.Bug)
		}
	}
	for text, verdict := range MeasurementOf(s).Verdicts {
		version, err := release.ParseVersion(text)
		if err == nil && (verdict == judge.Bug || verdict == judge.Fixed ||
			verdict == judge.Skipped && lacksFeature(s, version)) {
			has[version] = verdict == judge.Bug
		}
	}
	return has
}

// isOfReleases is false for a scenario that pushes a sound release into the bug's state.
func isOfReleases(s *scenario.Scenario) bool { return s.Fidelity == "exact" || s.Fidelity == "" }

// lacksFeature tells a release that cannot have the bug from one that the measuring host could not run.
func lacksFeature(s *scenario.Scenario, version release.Version) bool {
	ok, err := version.Satisfies(s.Requires.Kubernetes)
	return s.Requires.Kubernetes != "" && err == nil && !ok
}

// Upgrade is what a change of release does to the known bugs.
type Upgrade struct {
	From, To release.Version
	// Stays has the bugs of both releases, and Unknown those that were not measured on one of them.
	Fixes, Brings, Stays, Unknown []*scenario.Scenario
	// Between has the bugs that neither release is known to have, and that one between the two has.
	Between []Passing
}

// Passing is a bug that an upgrade meets if it goes through one of the releases.
type Passing struct {
	Scenario *scenario.Scenario
	Releases []release.Version
}

// CompareReleases sorts scenarios by what the upgrade does to each. A minor alone is its newest measured patch.
func CompareReleases(scenarios []*scenario.Scenario, from, to release.Version) Upgrade {
	u := Upgrade{From: newestKnown(scenarios, from), To: newestKnown(scenarios, to)}
	for _, s := range scenarios {
		has := HasBug(s)
		before, beforeKnown := has[u.From]
		after, afterKnown := has[u.To]
		if start := s.Cluster.UpgradeFrom; start != "" {
			// Its verdict is about the upgrade itself, so the old release neither has the bug nor is rid of it.
			before, beforeKnown = false, startsAt(start, u.From, u.To)
		}
		switch {
		case !isOfReleases(s):
		case !beforeKnown || !afterKnown:
			u.Unknown = append(u.Unknown, s)
		case before && after:
			u.Stays = append(u.Stays, s)
		case before:
			u.Fixes = append(u.Fixes, s)
		case after:
			u.Brings = append(u.Brings, s)
		}
		if releases := u.passes(s, has); len(releases) > 0 && !before && !after {
			u.Between = append(u.Between, Passing{s, releases})
		}
	}
	return u
}

// passes lists the releases between the two ends that have the bug, oldest first.
func (u Upgrade) passes(s *scenario.Scenario, has map[release.Version]bool) (releases []release.Version) {
	for version, affected := range has {
		inside := version.Compare(u.From)*version.Compare(u.To) < 0
		start := s.Cluster.UpgradeFrom
		if affected && inside && (start == "" || startsAt(start, u.From, version)) {
			releases = append(releases, version)
		}
	}
	slices.SortFunc(releases, release.Version.Compare)
	return releases
}

// startsAt says whether an upgrade takes the step that a scenario with that upgradeFrom was measured on.
// Kubernetes is upgraded one minor at a time, so one from an older minor passes through the scenario's start.
func startsAt(start string, from, to release.Version) bool {
	version, err := release.ParseVersion(start)
	if err != nil { // previous
		return from.Minor < to.Minor
	}
	return from.Minor <= version.Minor && from.Compare(to) < 0
}

func newestKnown(scenarios []*scenario.Scenario, version release.Version) release.Version {
	if version.Patch >= 0 {
		return version
	}
	for _, s := range scenarios {
		for known := range HasBug(s) {
			if known.Minor == version.Minor && known.Compare(version) > 0 {
				version = known
			}
		}
	}
	return version
}
