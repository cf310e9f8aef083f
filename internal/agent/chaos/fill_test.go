//go:build linux

package chaos

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/fs"
)

func TestWhatChangedOnAFullDiskStaysChanged(t *testing.T) {
	folder := fs.NewDir(t, "folder", fs.WithFile("kept", "a"), fs.WithDir("logs", fs.WithFile("old", "b"))).Path()
	small := t.TempDir()
	assert.NilError(t, copyNewer(t.Context(), folder+"/.", small))
	moved := namesUnder(small)
	assert.NilError(t, os.Rename(filepath.Join(small, "logs"), filepath.Join(small, "archive")))
	assert.NilError(t, moveBack(t.Context(), small+"/.", folder, moved))
	assert.DeepEqual(t, namesUnder(folder), []string{".", "archive", "archive/old", "kept"})
}

func TestAnOpenFileIsFoundUntilItIsClosed(t *testing.T) {
	folder := t.TempDir()
	assert.NilError(t, os.Mkdir(folder+"/data", 0o700))
	file, err := os.Create(folder + "/data/ledger")
	assert.NilError(t, err)
	assert.Equal(t, len(handlesOf(os.Getpid(), folder+"/dat")), 0)
	found := handlesOf(os.Getpid(), folder+"/data")
	assert.Assert(t, len(found) == 1 && found[0].writes() && found[0].isOpen())
	assert.NilError(t, file.Close())
	assert.Check(t, !found[0].isOpen())
}
