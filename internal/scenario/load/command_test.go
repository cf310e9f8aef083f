package load

import (
	"fmt"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
)

func setUpOf(text string) (*scenario.Scenario, error) {
	files := fstest.MapFS{"t/" + FileName: {Data: []byte(noSetUp + text)}}
	options := Options{Vars: scenario.Vars{"tag": "v2", "unused": "x"}, Command: &Command{Images: []string{"op:((tag))"}}}
	return options.Folder(files, "t")
}

func TestACommandTakesThePlaceOfTheSignatures(t *testing.T) {
	const fixed = "fixed: [{event: {reason: B}}]\n"
	for text, want := range map[string]string{
		"":                               "[start the command]",
		"steps: [{sleep: 1s}]\n" + fixed: "[sleep 1s wait for event: {reason: B} start the command]",
		"steps: [{sleep: 1s}]\nbug: [{event: {reason: A}}]\n" + fixed: "[sleep 1s start the command]",
		"steps: [{hostCommand: start}, {sleep: 1s}]\n" + fixed:        "[wait for event: {reason: B} start the command sleep 1s]",
	} {
		s, err := setUpOf(text)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(fmt.Sprint(s.Steps), want))
		assert.Check(t, s.NeedsServices() && s.NeedsStorage() && s.NeedsPolicies() && s.OwnNamespace() == "default")

		dir := t.TempDir()
		assert.NilError(t, Save(s, dir))
		again, err := Options{Vars: s.Overrides(), Command: &Command{Images: []string{"op:((tag))"}}}.Path(dir)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(fmt.Sprint(again.Steps), want))
		assert.Check(t, cmp.DeepEqual(again.Images, []string{"op:v2"}))
	}
}

func TestASetUpKeepsItsOwnChoices(t *testing.T) {
	s, err := setUpOf("cluster: {storage: false}")
	assert.NilError(t, err)
	assert.Check(t, s.NeedsServices() && !s.NeedsStorage())
}

func TestASetUpCannotNameACommand(t *testing.T) {
	for text, want := range map[string]string{
		"steps: [{hostCommand: make test}]":                            "start",
		"steps: [{hostCommand: start}, {hostCommand: start}]":          "the command starts once",
		"steps: [{repeat: {times: 2, steps: [{hostCommand: start}]}}]": "the command starts once",
		"steps: [{hostCommand: start, timeout: 1s}]":                   "only marks where",
		"steps: nothing":  "scenario.yaml:4",
		"cluster: [what]": "scenario.yaml:4",
	} {
		_, err := setUpOf(text)
		assert.Check(t, cmp.ErrorContains(err, want), text)
	}
}
