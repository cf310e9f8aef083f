// Package truth generates scenarios whose right answer is known by construction. `make e2e-truth` runs them on real
// clusters.
package truth

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

// Entry is a scenario with its right answer.
type Entry struct {
	// Name is that of the scenario, and starts with the row that it is about.
	Name string
	// Row is what it tries in the format's tables, such as observation/log, step/patch or fault/io.
	Row string
	// Right is how things really stand. It is Inconclusive where any answer would be a guess.
	Right judge.Verdict
	// Flawed is set if the scenario has a slip or a blind spot, so that a refusal or no answer is right too.
	Flawed bool
	// Turns, if set, names entries that cannot run side by side, and can use a cluster one after another.
	Turns string
	// Body is the scenario's file after its name, and Files are those beside it.
	Body  string
	Files map[string]string
}

// All returns the whole table.
func All() []Entry {
	return slices.Concat(observations(), readiness(), meanings(), rehearsals(), steps(), faults())
}

// Sample returns n of the entries, the same for the same seed.
func Sample(entries []Entry, n int, seed uint64) []Entry {
	entries = slices.Clone(entries)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(entries),
		func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	return entries[:min(n, len(entries))]
}

// Folder has the entry's files.
func (e Entry) Folder() fstest.MapFS {
	files := map[string]string{
		load.FileName: fmt.Sprintf("apiVersion: relapse/v1\nkind: Scenario\nname: %s\n%s", e.Name, e.Body),
	}
	maps.Copy(files, e.Files)
	folder := fstest.MapFS{}
	for name, text := range files {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder
}

// Sound says whether the entry has to get an answer.
func (e Entry) Sound() bool { return e.Right.Decided() && !e.Flawed }

// Wrong says whether a verdict is an answer, and not the right one.
func (e Entry) Wrong(verdict judge.Verdict) bool { return verdict.Decided() && verdict != e.Right }
