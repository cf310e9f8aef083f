package release

import (
	"fmt"
	"os"
	"strings"
)

// Kind is a way to name a release.
type Kind int

// The kinds.
const (
	Published Kind = iota
	Folder
	Image
)

// Classify says what a user's word for a release names, without an engine or a network.
func Classify(text string) (Kind, error) {
	_, versionErr := ParseVersion(text)
	info, statErr := os.Stat(text)
	switch {
	case versionErr == nil:
		return Published, nil
	case statErr == nil && info.IsDir():
		return Folder, nil
	case strings.HasPrefix(text, ".") || strings.HasPrefix(text, "/"):
		return Folder, fmt.Errorf("%s is not a folder; name one that holds kubelet and the other binaries", text)
	case strings.ContainsAny(text, "/:"):
		return Image, nil
	}
	return Published, versionErr
}

// Same says whether two releases were named alike.
func (r Release) Same(other Release) bool {
	return r.Version == other.Version && r.Origin == other.Origin
}
