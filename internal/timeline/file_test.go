package timeline

import (
	"os"
	"path/filepath"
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
		`{"start": {"version": 2}}`:         ":1: this timeline has format version 2",
		`{"results": []}`:                   ":1: this is not a relapse timeline",
		`{"start": {"version": 1}}` + "\n}": ":2: invalid character",
	} {
		path := filepath.Join(t.TempDir(), "timeline")
		assert.NilError(t, os.WriteFile(path, []byte(content+"\n"), 0o600))
		assert.ErrorContains(t, Scan(path, func(*Entry) {}), want)
	}
}
