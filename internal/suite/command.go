// Package suite runs the user's own command on this host, against one cluster. Its words come only from the
// command line.
package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/redact"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Command is what follows -- on the command line, and how to run it.
type Command struct {
	Words   []string
	Timeout time.Duration
	// Stdin is nil for no input. Stdout and Stderr, if set, get each line as it comes.
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Labelled starts each of those lines with the name of its run.
	Labelled bool

	// The rest is that of one run.
	vars    scenario.Vars
	label   string
	secrets *redact.Redactor
}

// ForRun returns the command of one run. vars, which are the command line's, are filled in and join its environment.
func (c Command) ForRun(label string, vars scenario.Vars, secrets *redact.Redactor) *Command {
	c.Words, c.vars, c.label, c.secrets = filled(c.Words, vars), vars, label, secrets
	secrets.LearnCommand(c.Words, os.Environ())
	return &c
}

func filled(words []string, vars scenario.Vars) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = vars.Expand(word)
	}
	return words
}

// String is the command as a shell would take it.
func (c Command) String() string { return shellescape.QuoteCommand(c.Words) }

// Check refuses a command that could not start with those variables. It needs no cluster.
func (c Command) Check(vars scenario.Vars) error {
	if c.Timeout <= 0 {
		return errors.New("--timeout must be above 0, like 30m")
	}
	for _, own := range []string{
		"KUBECONFIG", "KIND_CLUSTER", "KIND_CLUSTER_NAME", "DOCKER_HOST", "RELAPSE_KUBERNETES",
	} {
		if _, given := vars[own]; given {
			return fmt.Errorf("relapse sets %s for the command; leave out that --var", own)
		}
	}
	name := vars.Expand(c.Words[0])
	if name == "kubectl" || name == "kind" { // each run brings its own
		return nil
	}
	_, err := exec.LookPath(name)
	_, notHere := os.Stat(name)
	switch {
	case err == nil:
		return nil
	case notHere != nil && strings.ContainsAny(name, " =|;"):
		return fmt.Errorf("there is no command %q; no shell reads it, so give each word by itself, or use sh -c", name)
	case notHere == nil && !strings.Contains(name, "/"):
		return fmt.Errorf("the command %s is not on PATH; for the file in this folder, write ./%[1]s", name)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("the command %q is not on PATH; check its name, or install it", name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the command %s does not exist; check its path", name)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the command %s may not be run; allow that with: chmod +x %[1]s", name)
	}
	return fmt.Errorf("the command cannot be run: %w", err)
}

// leadsElsewhere says whether a variable could take a client to another cluster than its kubeconfig's.
func leadsElsewhere(setting string) bool {
	return slices.ContainsFunc([]string{"HELM_KUBE", "HELM_NAMESPACE=", "KUBERNETES_MASTER=", "KUBERNETES_SERVICE_"},
		func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
}

// environment is ours, with what leads to the cluster. Of two settings of a name, the later counts.
func (c *Command) environment(place Place) []string {
	env := slices.DeleteFunc(os.Environ(), leadsElsewhere)
	for _, name := range slices.Sorted(maps.Keys(c.vars)) {
		env = append(env, name+"="+c.vars[name])
	}
	env = append(env, place.Env...)
	path := []string{place.Bin}
	for _, setting := range env {
		if folders, isPath := strings.CutPrefix(setting, "PATH="); isPath {
			path = []string{place.Bin, folders}
		}
	}
	return append(env, "PATH="+strings.Join(path, string(os.PathListSeparator)), "KUBECONFIG="+place.Kubeconfig,
		"KUBECACHEDIR="+filepath.Join(place.Dir, "cache"), "RELAPSE_KUBERNETES="+place.Kubernetes)
}

// program is the path of the command's first word, for which the run's own tools come first.
func (c *Command) program(place Place) string {
	name := c.Words[0]
	if own, err := exec.LookPath(filepath.Join(place.Bin, name)); err == nil && !strings.Contains(name, "/") {
		return own
	}
	return name
}
