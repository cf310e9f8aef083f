package result

import (
	"encoding/json"
	"fmt"
	"os"
)

// The files of a saved run.
const (
	TimelineFile = "timeline.jsonl"
	File         = "result.json"
	LogsDir      = "logs"
)

// SavedVersion is the version of File's format.
const SavedVersion = 1

// Saved is the content of File.
type Saved struct {
	Version int `json:"version"`
	// Source is the path of the scenario file that was run.
	Source string `json:"source"`
	// Root is the folder that --root named, if it was given.
	Root   string `json:"root,omitempty"`
	Result Result `json:"result"`
}

// ReadSaved reads a File.
func ReadSaved(path string) (Saved, error) {
	var saved Saved
	content, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(content, &saved); err != nil || saved.Version == 0 {
		return saved, fmt.Errorf("%s is not a saved run", path)
	}
	if saved.Version > SavedVersion {
		return saved, fmt.Errorf("%s has format version %d and this relapse reads %d; upgrade relapse",
			path, saved.Version, SavedVersion)
	}
	return saved, nil
}
