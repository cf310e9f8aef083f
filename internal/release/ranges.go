package release

import (
	"fmt"
	"slices"
	"strings"
)

// IsRange says whether a word stands for several releases: `all`, or a minor with a plus, like 1.30+.
func IsRange(word string) bool {
	_, ok := firstMinor(word)
	return ok || word == "all"
}

func firstMinor(word string) (minor int, ok bool) {
	text, open := strings.CutSuffix(word, "+")
	v, err := ParseVersion(text)
	return v.Minor, open && err == nil && v.Patch < 0
}

// Range picks those that a word stands for from all, which is oldest first: every one for `all`, and for
// 1.30+ the newest patch of each minor from 1.30 on.
func Range(all []Release, word string) ([]Release, error) {
	first, open := firstMinor(word)
	if !open {
		return all, nil
	}
	var newest []Release
	for _, rel := range slices.Backward(all) {
		if minor := rel.Version.Minor; minor >= first && (len(newest) == 0 || newest[0].Version.Minor != minor) {
			newest = slices.Insert(newest, 0, rel)
		}
	}
	if len(newest) == 0 {
		return nil, fmt.Errorf("%w: %s is past the newest release, %s", ErrUnknown, word, all[len(all)-1])
	}
	return newest, nil
}
