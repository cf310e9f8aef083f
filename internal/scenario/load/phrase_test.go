package load

import (
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestMistakesInIdentification(t *testing.T) {
	const start = "apiVersion: relapse/v1\nkind: Scenario\nname: own\nsteps: [{sleep: 1s}]\n" +
		"bug: [{event: {message: a}}]\nfixed: [{event: {message: b}}]\n"
	for text, want := range map[string]string{
		"phrases: [{message: a, from: kublet}]":               `:7: from cannot be "kublet"; did you mean "kubelet"?`,
		"phrases:\n- message: a\n  with: '('":                 ":9: error parsing regexp",
		"identify:\n  releases: old":                          `:8: "old" is not a range`,
		"identify:\n  needs:\n  - fact: f\n    match: '['":    ":10: error parsing regexp",
		"identify:\n  against:\n  - {fact: f, match: 'a|'}":   `:9: "a|" matches any text`,
		"identify:\n  needs: [{match: a}]":                    `:8: an item of needs needs "fact"`,
		"phrases: []\nidentify: {check: kubectl get pod POD}": ":8: identify is weighed only once a phrase has matched",
	} {
		_, err := Folder(fstest.MapFS{"own/scenario.yaml": {Data: []byte(start + text)}}, "own", nil)
		assert.Check(t, cmp.ErrorContains(err, "scenario.yaml"+want), text)
	}
}
