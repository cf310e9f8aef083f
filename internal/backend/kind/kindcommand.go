package kind

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
	kindroot "sigs.k8s.io/kind/pkg/cmd/kind"
	kindexec "sigs.k8s.io/kind/pkg/exec"
)

// The `kind` on the PATH of the user's command is a link to this program, and is caught here as kindChildEnv is.
// It is kind's own command line, kept to the run's cluster. Only what would make, find or remove a cluster is replaced,
// so that a Makefile which does so tests the release in question, and leaves the cluster for relapse to check.
// The variable has the workbench's folder and then the cluster's name, as one path.
const workbenchEnv = "RELAPSE_INTERNAL_WORKBENCH"

func init() {
	place := os.Getenv(workbenchEnv)
	if place == "" || filepath.Base(os.Args[0]) != "kind" {
		return
	}
	bench := workbench{dir: filepath.Dir(place), cluster: filepath.Base(place)}
	if err := bench.kindCommand(kindcmd.StandardIOStreams()).Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "ERROR:", err)
		if failed := kindexec.RunErrorForError(err); failed != nil {
			fmt.Fprintf(os.Stderr, "%s\n", failed.Output)
		}
		os.Exit(1)
	}
	os.Exit(0)
}

// workbench is the folder in which the calls of one command's `kind` keep what they share.
type workbench struct{ dir, cluster string }

func (w workbench) kubeconfig() string { return filepath.Join(w.dir, "kubeconfig") }

// aliasFile has the name under which the command has "created" the cluster, and deletedFile says that it has since
// "deleted" it.
func (w workbench) aliasFile() string   { return filepath.Join(w.dir, "alias") }
func (w workbench) deletedFile() string { return filepath.Join(w.dir, "deleted") }
func (w workbench) refusalFile() string { return filepath.Join(w.dir, "refused") }

func textOf(file string) string {
	content, _ := os.ReadFile(file) // it is not there until it has something to say
	return string(content)
}

func (w workbench) refused() string { return textOf(w.refusalFile()) }

// refuse also leaves word for relapse, since the failure that follows is not the tests'.
func (w workbench) refuse(reason string) error {
	return errors.Join(errors.New(reason), os.WriteFile(w.refusalFile(), []byte(reason), 0o600))
}

func contextOf(cluster string) string { return "kind-" + cluster }

func (w workbench) kindCommand(streams kindcmd.IOStreams) *cobra.Command {
	root := kindroot.NewCommand(kindcmd.NewLogger(), streams)
	replaced := map[string]func(*cobra.Command) error{
		"create cluster":    w.create,
		"delete cluster":    w.delete,
		"delete clusters":   w.delete,
		"get clusters":      w.list,
		"get kubeconfig":    w.printKubeconfig,
		"export kubeconfig": w.exportKubeconfig,
	}
	for _, group := range root.Commands() {
		for _, cmd := range group.Commands() {
			if run, found := replaced[group.Name()+" "+cmd.Name()]; found {
				cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd) }
			} else if cmd.Flags().Lookup("name") != nil {
				cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set("name", w.cluster) }
			}
		}
	}
	return root
}

// nameOf is the name that a call gives the cluster.
func (w workbench) nameOf(cmd *cobra.Command) string {
	if flag := cmd.Flags().Lookup("name"); flag != nil && flag.Changed {
		return flag.Value.String()
	}
	return "kind"
}

func (w workbench) create(cmd *cobra.Command) error {
	switch {
	case cmd.Flag("config").Value.String() != "":
		return w.refuse("`kind create cluster --config` cannot change the cluster that relapse has started; " +
			"leave it out, and give the nodes under `cluster` in a scenario for --setup")
	case cmd.Flag("image").Value.String() != "":
		return w.refuse("`kind create cluster --image` cannot change the release that relapse has started; " +
			"leave it out, and name the release with -k")
	case textOf(w.aliasFile()) != "":
		return w.refuse("`kind create cluster` was called twice, and a command gets one cluster; " +
			"give each suite a `relapse exec` of its own")
	}
	if err := os.WriteFile(w.aliasFile(), []byte(w.nameOf(cmd)), 0o600); err != nil {
		return err
	}
	cmd.PrintErrf("relapse has started the cluster, and %q now names it\n", w.nameOf(cmd))
	return w.exportKubeconfig(cmd)
}

func (w workbench) delete(cmd *cobra.Command) error {
	cmd.PrintErrln("relapse deletes the cluster once the command has ended")
	if textOf(w.aliasFile()) == "" {
		return nil
	}
	return os.WriteFile(w.deletedFile(), []byte(w.nameOf(cmd)), 0o600)
}

func (w workbench) list(cmd *cobra.Command) error {
	names := w.cluster + "\n"
	if alias := textOf(w.aliasFile()); alias != "" && textOf(w.deletedFile()) == "" {
		names += alias + "\n"
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), names)
	return err
}

// namedConfig is the command's kubeconfig, with a current context of the name that the call expects.
func (w workbench) namedConfig(cmd *cobra.Command) (*api.Config, error) {
	config, err := clientcmd.LoadFromFile(w.kubeconfig())
	if err != nil {
		return nil, err
	}
	own, found := config.Contexts[contextOf(w.cluster)]
	if !found {
		return nil, fmt.Errorf("the context %s has been removed from %s", contextOf(w.cluster), w.kubeconfig())
	}
	config.CurrentContext = contextOf(w.nameOf(cmd))
	config.Contexts[config.CurrentContext] = own
	return config, nil
}

func (w workbench) printKubeconfig(cmd *cobra.Command) error {
	if cmd.Flag("internal").Value.String() == "true" {
		return w.refuse("`kind get kubeconfig --internal` is for other containers, which cannot reach a sealed cluster")
	}
	config, err := w.namedConfig(cmd)
	if err != nil {
		return err
	}
	content, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(content)
	return err
}

// exportKubeconfig merges as kind does, but never into the user's own file.
func (w workbench) exportKubeconfig(cmd *cobra.Command) error {
	target := cmd.Flag("kubeconfig").Value.String()
	if target == "" {
		target, _, _ = strings.Cut(os.Getenv("KUBECONFIG"), string(os.PathListSeparator))
	}
	if absolute, _ := filepath.Abs(target); target == "" || absolute == clientcmd.RecommendedHomeFile {
		return w.refuse(
			"kind would write to your own kubeconfig; have the command keep the KUBECONFIG that it is given")
	}
	config, err := w.namedConfig(cmd)
	if err != nil {
		return err
	}
	merged, err := clientcmd.LoadFromFile(target)
	if errors.Is(err, fs.ErrNotExist) {
		merged = api.NewConfig()
	} else if err != nil {
		return err
	}
	maps.Copy(merged.Clusters, config.Clusters)
	maps.Copy(merged.AuthInfos, config.AuthInfos)
	maps.Copy(merged.Contexts, config.Contexts)
	merged.CurrentContext = config.CurrentContext
	return clientcmd.WriteToFile(*merged, target)
}
