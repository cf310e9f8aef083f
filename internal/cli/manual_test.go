package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/scenario/load"
)

const skill = "../../skills/reproduce-kubernetes-bug/SKILL.md"

func TestTheSkillHasFrontMatterAndAScenarioThatLoads(t *testing.T) {
	text := manualPages(t)[skill]
	var front struct{ Name, Description string }
	assert.NilError(t, yaml.Unmarshal([]byte(strings.Split(text, "---\n")[1]), &front))
	assert.Check(t, cmp.Equal(front.Name, filepath.Base(filepath.Dir(skill))))
	assert.Check(t, front.Description != "" && len(front.Description) <= 1024)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(text)[1]
	_, err := load.Folder(fstest.MapFS{"a/scenario.yaml": {Data: []byte(example)}}, "a", nil)
	assert.NilError(t, err)
}

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	assert.NilError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CONTRIBUTING.md", skill) {
		content, err := os.ReadFile(path)
		assert.NilError(t, err)
		pages[path] = string(content)
	}
	return pages
}

func TestTheManualsExamplesAreValidCommands(t *testing.T) {
	example, count := regexp.MustCompile(`(?m)^    (?:\$ |kubectl .*\| )?relapse ([^#\n]*)`), 0
	for path, text := range manualPages(t) {
		for _, found := range example.FindAllStringSubmatch(text, -1) {
			cmd, args, err := newRoot().Find(strings.Fields(found[1]))
			assert.NilError(t, err, path)
			assert.NilError(t, cmd.ParseFlags(args), "%s: %s", path, found[0])
			assert.Check(t, cmd.ValidateArgs(cmd.Flags().Args()), "%s: %s", path, found[0])
			for _, arg := range args {
				if strings.HasPrefix(arg, "examples/") {
					_, err := os.Stat("../../" + arg)
					assert.Check(t, err, path)
				}
			}
			count++
		}
	}
	assert.Check(t, count > 20)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			assert.Check(t, err, path)
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Check(t, cmp.Contains(anchors, found[2]), "%s: %s", path, found[0])
		}
	}
}
