package hunt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
)

// File is in a hunt's folder, and lets the same command go on where the last one ended.
const File = "hunt.json"

// fileVersion is that of File. In version 1, an attempt that was dismissed may have given bug.
// Before version 3, a candidate has no cause, and each finding is a signature's.
const fileVersion = 3

// state is the content of File.
type state struct {
	Version int `json:"version"`
	subject
	Plan []Candidate `json:"plan"`
	// Ready is nil until this build of relapse has made the clean run.
	Ready    Readiness        `json:"ready"`
	Attempts []Attempt        `json:"attempts"`
	Findings []result.Finding `json:"findings"`
	// Compared says what the oracles look at, if there are any, and Uncompared what they cannot.
	Compared   []string `json:"compared,omitempty"`
	Uncompared []string `json:"uncompared,omitempty"`
}

// subject says what a hunt is of.
type subject struct {
	// Asked covers the scenario, the release and the options that shape the plan. Version 1 lacks it.
	Asked string `json:"asked"`
	// Question covers the images too. A node's image changes with Build, which is that of relapse.
	Question string `json:"question"`
	Build    string `json:"build"`
}

func (h *hunting) path() string { return filepath.Join(h.Out, File) }

func (h *hunting) otherQuestion() error {
	return failure.Inputf("%s is of a hunt with another scenario, command, image, release, target, seed or shard; "+
		"name another folder with --out", h.path())
}

// resume reads the state of an earlier command, if that asked the same. Whether another build of relapse had
// the same images cannot be told, so its plan is checked against a new clean run, and its attempts are made again last.
func (h *hunting) resume(ctx context.Context) error {
	plan, err := h.runner.Prepare(ctx, run.Job{Scenario: h.scenario, Release: h.release})
	if err != nil {
		return err
	}
	defer plan.Close()
	asked := cache.Key(h.scenario.Hash, h.release.String(), fmt.Sprint(h.Seed, h.Kinds, h.Shard, h.Shards))
	if command := h.runner.Command; command != nil {
		asked = cache.Key(asked, command.String())
	}
	if len(h.Targets) > 0 {
		asked = cache.Key(asked, fmt.Sprint(h.Targets))
	}
	key := subject{Asked: asked, Question: cache.Key(asked, plan.Key()), Build: run.BuildDigest()}
	switch found, err := h.read(); {
	case err != nil:
		return failure.Inputf("%s is not a hunt that this relapse can go on with: %w; name another folder with --out",
			h.path(), err)
	case !found:
	case h.Asked != "" && h.Asked != asked, h.Build == key.Build && h.Question != key.Question:
		return h.otherQuestion()
	default:
		progress.Sayf(ctx, "going on from %s, where %d of %d candidates have been tried", h.path(), len(h.Attempts),
			len(h.Plan))
		if slices.ContainsFunc(h.Plan, func(c Candidate) bool { return c.Check(h.scenario) != nil }) {
			return h.otherQuestion()
		}
		if h.Question != key.Question {
			Inherit(h.Attempts, h.Version == 1)
			h.Ready = nil
		}
	}
	h.Version, h.subject = fileVersion, key
	return nil
}

func (h *hunting) read() (found bool, err error) {
	content, err := os.ReadFile(h.path())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil {
		err = json.Unmarshal(content, &h.state)
	}
	if err == nil && (h.Version < 1 || h.Version > fileVersion) {
		err = fmt.Errorf("it has format version %d, and this relapse reads up to %d", h.Version, fileVersion)
	}
	for i, finding := range h.Findings {
		h.Findings[i].Oracle = cmp.Or(finding.Oracle, string(behaviour.Signature))
	}
	return true, err
}

func (h *hunting) save() {
	content, err := json.MarshalIndent(h.state, "", " ")
	if err == nil {
		err = cache.WriteFile(h.path(), content)
	}
	if err != nil {
		h.saveErr = fmt.Errorf("saving the hunt: %w", err)
	}
}
