package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"relapse": func() {
		code := Main(os.Args[1:])
		fmt.Fprintln(os.Stderr, "exit", code) // testscript itself tells only zero from the rest
		os.Exit(code)
	}})
}

func TestScripts(t *testing.T) {
	saved, err := filepath.Abs("testdata/saved-v1")
	assert.NilError(t, err)
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		// No script may reach an engine, a registry or micromamba.
		env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
		env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no-engine"))
		env.Setenv("RELAPSE_CACHE", filepath.Join(env.WorkDir, "cache"))
		env.Setenv("RELAPSE_NO_PULL", "1")
		return os.CopyFS(filepath.Join(env.WorkDir, "saved"), os.DirFS(saved))
	}})
}

// sectionOf returns what the manual says of a command: the part under its heading, or else its row of a table.
func sectionOf(manual, command string) string {
	name := regexp.QuoteMeta("relapse " + command)
	headed := regexp.MustCompile(`(?ms)^## ` + name + `\b.*?(^## |\z)`)
	row := regexp.MustCompile("(?m)^\\|[^|\n]*`" + name + `\b.*`)
	return headed.FindString(manual) + row.FindString(manual)
}

func TestTheManualHasEveryFlagWithItsCommand(t *testing.T) {
	content, err := os.ReadFile("../../docs/commands.md")
	assert.NilError(t, err)
	introduction, _, _ := strings.Cut(string(content), "\n## ")
	for _, cmd := range newRoot().Commands() {
		if cmd.Hidden {
			continue
		}
		section := sectionOf(string(content), cmd.Name())
		if cmd.Name() == "completion" {
			section = introduction
		}
		assert.Check(t, cmp.Contains(section, "relapse "+cmd.Name()))
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			text := section
			if flag.Name == "output" { // it is the same for all
				text = introduction
			}
			mentioned := regexp.MustCompile(`--` + flag.Name + `[^\w-]`).MatchString(text)
			assert.Check(t, mentioned, "docs/commands.md lacks --%s where it describes %s", flag.Name, cmd.Name())
		})
	}
}
