//go:build linux

package follow

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

func TestPodLogsJoinPartsAndSpanRestarts(t *testing.T) {
	logs := &podLogs{root: t.TempDir(), namespaces: []string{"own"}, since: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	var got []string
	for _, write := range [][2]string{
		{"own_web_1/c/0.log", "2025-01-01T00:00:00Z stdout F before the run\n" +
			"2026-02-01T00:00:00Z stdout P long \n2026-02-01T00:00:00Z stdout F li"},
		{"own_web_1/c/0.log", "ne\n"},
		{"own_web_1/c/1.log", "2026-02-01T00:00:01Z stderr F restarted\n"},
		{"own_web_1/c/1.log", "2026-02-01T00:00:02Z stderr P last words\n2026-02-01T00:00:02Z stdout F between\n"},
		{"other_web_2/c/0.log", "2026-02-01T00:00:01Z stdout F not ours\n"},
	} {
		path := filepath.Join(logs.root, write[0])
		assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		before, _ := os.ReadFile(path)
		assert.NilError(t, os.WriteFile(path, append(before, write[1]...), 0o600))
		logs.read(func(line protocol.Line) {
			got = append(got, fmt.Sprint(line.Pod, "/", line.Container, ": ", line.Message, " ", line.Continues))
		})
	}
	assert.DeepEqual(t, got, []string{
		"web/c: long  0", "web/c: long line 5", "web/c: restarted 0", "web/c: between 0", "web/c: last words 0",
	})
}
