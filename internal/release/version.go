// Package release names Kubernetes releases and fetches their binaries.
package release

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// OldestMinor is the oldest minor that relapse can boot.
const OldestMinor = 17

// Version is a Kubernetes 1.x version.
type Version struct {
	Minor int
	// Patch is -1 for a minor alone, which stands for its newest patch.
	Patch int
	// Suffix is a pre-release and build, such as -alpha.1.20+3f2a.
	Suffix string
}

var versionPattern = regexp.MustCompile(`^v?1\.(\d{1,3})(?:\.(\d{1,3})([-+][0-9A-Za-z.+-]+)?)?$`)

// ParseVersion reads 1.34.3, v1.34.3 or 1.34.
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, fmt.Errorf(
			"%q is not a Kubernetes version; write it like 1.34.3, or 1.34 for the newest patch", text)
	}
	v := Version{Patch: -1, Suffix: match[3]}
	v.Minor, _ = strconv.Atoi(match[1])
	if match[2] != "" {
		v.Patch, _ = strconv.Atoi(match[2])
	}
	return v, nil
}

func (v Version) String() string {
	if v.Patch < 0 {
		return fmt.Sprintf("1.%d", v.Minor)
	}
	return fmt.Sprintf("1.%d.%d%s", v.Minor, v.Patch, v.Suffix)
}

// Compare orders versions as semantic versioning does.
func (v Version) Compare(other Version) int {
	if order := cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch)); order != 0 {
		return order
	}
	a, errA := semver.NewVersion(v.String())
	b, errB := semver.NewVersion(other.String())
	if errA != nil || errB != nil {
		return cmp.Compare(v.Suffix, other.Suffix)
	}
	return a.Compare(b)
}

// Satisfies checks a range such as ">=1.20, <1.30". A pre-release counts as its release.
func (v Version) Satisfies(constraint string) (bool, error) {
	parsed, err := semver.NewConstraint(constraint)
	if err != nil {
		return false, fmt.Errorf(`%q is not a range of versions; write it like ">=1.20" or ">=1.20, <1.30"`, constraint)
	}
	return parsed.Check(semver.New(1, uint64(v.Minor), uint64(max(v.Patch, 0)), "", "")), nil
}

// CheckSkew says why a kubelet may not run under that control plane, by Kubernetes' skew policy.
func CheckSkew(controlPlane, kubelet Version) error {
	behind := 3
	if kubelet.Minor < 25 {
		behind = 2
	}
	switch {
	case kubelet.Minor > controlPlane.Minor:
		return fmt.Errorf("kubelet %s is newer than control plane %s, which Kubernetes does not support",
			kubelet, controlPlane)
	case controlPlane.Minor-kubelet.Minor > behind:
		return fmt.Errorf(
			"kubelet %s is more than %d minors behind control plane %s, which Kubernetes does not support",
			kubelet, behind, controlPlane)
	}
	return nil
}

// CompareText orders versions as they print. Text that is no version comes first.
func CompareText(a, b string) int {
	first, _ := ParseVersion(a)
	second, _ := ParseVersion(b)
	return first.Compare(second)
}

// Between names the upstream releases that lie strictly between two, as far as their numbers tell.
func Between(before, after Version) string {
	var gaps []string
	patches := func(minor, first, last int) {
		if first == last {
			gaps = append(gaps, fmt.Sprintf("1.%d.%d", minor, first))
		} else if first < last {
			gaps = append(gaps, fmt.Sprintf("1.%d.%d to 1.%[1]d.%[3]d", minor, first, last))
		}
	}
	if before.Minor == after.Minor {
		patches(before.Minor, before.Patch+1, after.Patch-1)
		return strings.Join(gaps, ", ")
	}
	gaps = append(gaps, fmt.Sprintf("any 1.%d after %s", before.Minor, before))
	for minor := before.Minor + 1; minor < after.Minor; minor++ {
		gaps = append(gaps, fmt.Sprintf("1.%d", minor))
	}
	patches(after.Minor, 0, after.Patch-1)
	return strings.Join(gaps, ", ")
}
