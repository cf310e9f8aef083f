package scenario

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	busyboxImage = regexp.MustCompile(`^(?:docker\.io/)?(?:library/)?busybox([:@][\w.:@-]+)?$`)
	// imageInCommand finds the value of `--image=`, of `set image` or of a patch.
	imageInCommand = regexp.MustCompile(`(?:=|--image |"(?:image|value)":")([\w./:@-]+)`)
)

// BusyboxVersion returns the :TAG or @DIGEST of a name for the official busybox image, and nothing for any other.
func BusyboxVersion(name string) string {
	if match := busyboxImage.FindStringSubmatch(name); match != nil {
		return cmp.Or(match[1], ":latest")
	}
	return ""
}

// BusyboxImages lists the names under which the manifests and commands ask for busybox.
func (s *Scenario) BusyboxImages() (names []string) {
	for _, step := range s.AllSteps() {
		for _, m := range step.Manifests {
			names = append(names, m.Images()...)
		}
		for _, match := range imageInCommand.FindAllStringSubmatch(strings.Join(step.texts(), " "), -1) {
			names = append(names, match[1])
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return BusyboxVersion(name) == "" })
	slices.Sort(names)
	return slices.Compact(names)
}
