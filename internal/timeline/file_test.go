package timeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestReaderFollowsAGrowingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline")
	w, err := Create(path, Start{})
	assert.NilError(t, err)
	defer w.Close()
	r, err := Open(path)
	assert.NilError(t, err)
	defer r.Close()
	count := 0
	for _, c := range []struct {
		written string
		want    int
	}{{"", 1}, {`{"at": 5, "en`, 1}, {"d\": {}}\n", 2}} {
		_, err = w.file.WriteString(c.written)
		assert.NilError(t, err)
		assert.NilError(t, r.Drain(func(*Entry) { count++ }))
		assert.Equal(t, count, c.want)
	}
}

func TestAddUnlessSomethingCameBetween(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), "timeline"), Start{})
	assert.NilError(t, err)
	defer w.Close()
	_, changed := w.Now()
	assert.Check(t, w.AddUnless(changed, Entry{}))
	assert.Check(t, !w.AddUnless(changed, Entry{}))
}

func TestOtherFilesAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"start": {"version": 3}}`:         ":1: this timeline has format version 3",
		`{"results": []}`:                   ":1: this is not a relapse timeline",
		`{"start": {"version": 1}}` + "\n}": ":2: jsontext: invalid character",
	} {
		path := filepath.Join(t.TempDir(), "timeline")
		assert.NilError(t, os.WriteFile(path, []byte(content+"\n"), 0o600))
		assert.ErrorContains(t, Scan(path, func(*Entry) {}), want)
	}
}

func TestScanLeavesOutEntriesByKeyAlone(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), "timeline.jsonl"), Start{})
	assert.NilError(t, err)
	long := strings.Repeat(`,"log":`, 20_000)
	w.Add(Entry{Log: &Line{Message: long}})
	w.Add(Entry{Step: &Step{Output: long}})
	assert.NilError(t, w.Close())
	var got []Entry
	assert.NilError(t, Scan(w.Path(), func(e *Entry) { got = append(got, *e) }, Bulk...))
	assert.Equal(t, len(got), 2)
	assert.Equal(t, got[1].Step.Output, long)
}

func TestScanKeepsTheOrderUpToABrokenLine(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), "timeline.jsonl"), Start{})
	assert.NilError(t, err)
	var want, got []int
	for i := range 1000 {
		w.Add(Entry{Step: &Step{Index: i}})
		want = append(want, i)
	}
	_, err = w.file.WriteString("}\n")
	assert.NilError(t, err)
	assert.NilError(t, w.Close())
	err = Scan(w.Path(), func(e *Entry) {
		if e.Step != nil {
			got = append(got, e.Step.Index)
		}
	})
	assert.ErrorContains(t, err, "timeline.jsonl:1002:")
	assert.DeepEqual(t, got, want)
}

func TestVersion1IsMigratedOnceHoweverItIsRead(t *testing.T) {
	const old = `{"at":0,"start":{"version":1}}
{"at":1,"listen":{"source":{"kind":"Job"}}}
{"at":2,"object":{"kind":"Job","name":"a","state":{"apiVersion":"batch/v1","metadata":{"uid":"7"}}}}
{"at":3,"object":{"kind":"Job","name":"a"}}
{"at":4,"fault":{"text":"crash","awaitsRequest":true}}
{"at":5,"request":{"fault":"crash"}}
`
	path, copied := filepath.Join(t.TempDir(), "old"), filepath.Join(t.TempDir(), "new")
	assert.NilError(t, os.WriteFile(path, []byte(old), 0o600))
	assert.NilError(t, Rewrite(path, copied, func(*Entry) bool { return true }))
	var got, again []Entry
	assert.NilError(t, Scan(path, func(e *Entry) { got = append(got, *e) }))
	assert.NilError(t, Scan(copied, func(e *Entry) { again = append(again, *e) }))
	assert.DeepEqual(t, got, again)
	assert.Equal(t, len(got), 8)
	assert.Check(t, got[0].Start.Version == Version && got[0].Start.Hasty && got[1].Listen.Trimmed)
	assert.Check(t, got[2].Object.UID == "7" && got[3].Object.APIVersion == "batch/v1")
	assert.Check(t, got[4].Fault.ID == 1 && got[5].Effect.Met == 0 && got[7].Effect.ID == 1 && got[7].Effect.Met == 1)
}
