package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse-project/relapse/hack/internal/driver"
)

const longTimeline = 100_000

// judge times `relapse judge` on a real run, with its events and states repeated.
func (b *bench) judge(ctx context.Context) error {
	dir := b.newFolder()
	run := driver.Command(ctx, "run", "env-multibyte", "-k", b.releases[0], "--results", dir)
	if _, err := timeCommand(run); err != nil {
		return err
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "timeline.jsonl")) // the pattern is valid
	if len(paths) != 1 {
		return fmt.Errorf("%s has %d timelines, not one", dir, len(paths))
	}
	if err := lengthen(paths[0]); err != nil {
		return fmt.Errorf("lengthening the timeline: %w", err)
	}
	return printWork(fmt.Sprintf("judging %d entries", longTimeline), b.rounds, func() (sample, error) {
		return timeCommand(driver.Command(ctx, "judge", filepath.Dir(paths[0]), "env-multibyte"))
	})
}

// lengthen repeats each event and state where it stands, so that the verdict stays.
func lengthen(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	once := func(line []byte) bool {
		_, entry, _ := bytes.Cut(line, []byte(","))
		return !bytes.HasPrefix(entry, []byte(`"event"`)) && !bytes.HasPrefix(entry, []byte(`"object"`))
	}
	repeated := len(slices.DeleteFunc(slices.Collect(bytes.Lines(content)), once))
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// Written as it is made, since a child's peak memory starts at this process's.
	out := bufio.NewWriter(file)
	for line := range bytes.Lines(content) {
		copies := 1
		if !once(line) {
			copies += longTimeline / repeated
		}
		for i := range copies {
			// No two states of a real object are equal, and equal ones would be read only once.
			_, _ = out.Write(bytes.Replace(line, []byte(`"resourceVersion":"`),
				fmt.Append(nil, `"resourceVersion":"`, i), 1)) // Flush reports it
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
