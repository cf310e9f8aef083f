package result_test

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/scenario"
)

func TestTheLineOfATimeoutIsFoundDespiteASecret(t *testing.T) {
	line := scenario.Observation{Object: &scenario.ObjectMatch{Ref: "job/a", CEL: `self.ok == "True"`}}
	for text, want := range map[string]bool{
		`object: {ref: job/a, cel: self.ok == "True"}`:                       true,
		`object: {ref: job/a, cel: self.ok == "[redacted]"}, for: 2s`:        true,
		`object: {ref: job/b, cel: self.ok == "[redacted]"}, for: 2s`:        false,
		`object: {ref: job/a, cel: self.ok == "True" && self.more == "yes"}`: false,
	} {
		r := result.Result{Timeout: true, Evidence: []string{"fixed, line 3 does not hold: " + text + "\nnearest: none"}}
		assert.Check(t, cmp.Equal(r.Unmet(line), want), text)
	}
}
