package run

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/result"
)

// BuildDigest identifies this build of relapse, so that a verdict is never taken from one with other rules.
// If the program cannot be read, it is one that no other command has.
var BuildDigest = sync.OnceValue(func() string {
	path, _ := os.Executable() // Open reports a failure
	file, err := os.Open(path)
	if err != nil {
		return cache.NewID()
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return cache.NewID()
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
})

// verdictKey is all that a verdict depends on. Cluster covers the node images, and so the runtime's version.
type verdictKey struct {
	Build, Scenario, Cluster string
	Vars                     map[string]string
	// Control tells control cases apart, which have observations of their own.
	Control   string
	Repeat    int
	TimeScale float64
	Skips     bool
}

func (r *Runner) verdictPath(job Job, plan backend.Plan) string {
	s := job.Scenario
	key := verdictKey{
		Build: BuildDigest(), Scenario: s.Hash, Cluster: plan.Key(), Vars: s.Case.Vars, Repeat: job.Repeat,
		TimeScale: s.TimeScale(), Skips: r.skips(job),
	}
	if s.Case.IsControl() {
		key.Control = s.Case.Name + "/" + s.Case.Kubernetes
	}
	text, _ := json.Marshal(key) // plain data
	return r.cache.Path("verdicts", cache.Key(string(text))+".json")
}

// saveVerdict keeps an answer, so that an interrupted bisect or sweep need not ask again.
func (r *Runner) saveVerdict(job Job, plan backend.Plan, answer result.Result) (err error) {
	if answer.Dir, err = filepath.Abs(answer.Dir); err != nil {
		return err
	}
	answer.Kept = nil
	content, err := json.Marshal(result.Saved{Version: result.SavedVersion, Result: answer})
	if err != nil {
		return err
	}
	return cache.WriteFile(r.verdictPath(job, plan), content)
}

// loadVerdict fills in a blank result from a saved verdict, if there is one.
func (r *Runner) loadVerdict(job Job, plan backend.Plan, into *result.Result) bool {
	saved, err := result.ReadSaved(r.verdictPath(job, plan))
	if err != nil {
		return false
	}
	answer := saved.Result
	answer.Saved, answer.Expected, answer.Case, answer.Origin = true, into.Expected, into.Case, into.Origin
	answer.RuntimeAsked, answer.Vars = into.RuntimeAsked, into.Vars
	*into = answer
	return true
}
