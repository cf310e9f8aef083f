package kind

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/client-go/tools/clientcmd"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
)

func newWorkbench(t *testing.T) workbench {
	t.Helper()
	w := workbench{dir: t.TempDir(), cluster: "own"}
	t.Setenv("PATH", "") // so no call can reach an engine
	t.Setenv("KUBECONFIG", w.kubeconfig())
	assert.NilError(t, os.WriteFile(w.kubeconfig(), []byte(`{apiVersion: v1, kind: Config, current-context: kind-own,
contexts: [{name: kind-own, context: {cluster: a}}],
clusters: [{name: a, cluster: {server: "https://127.0.0.1:0"}}]}`), 0o600))
	return w
}

func (w workbench) call(line string) (string, error) {
	var out strings.Builder
	root := w.kindCommand(kindcmd.IOStreams{Out: &out, ErrOut: io.Discard})
	root.SetArgs(strings.Fields(line))
	err := root.Execute()
	return out.String(), err
}

func TestAMakefileThatCreatesAndDeletesAClusterGetsTheRuns(t *testing.T) {
	w := newWorkbench(t)
	for _, step := range [][2]string{
		{"delete cluster --name e2e", ""}, {"get clusters", "own\n"},
		{"create cluster --name e2e --wait 5m", ""}, {"get clusters", "own\ne2e\n"},
		{"delete cluster --name e2e", ""}, {"delete clusters --all", ""}, {"get clusters", "own\n"},
	} {
		out, err := w.call(step[0])
		assert.NilError(t, err, step[0])
		assert.Equal(t, out, step[1], step[0])
	}
	config, err := clientcmd.LoadFromFile(w.kubeconfig())
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(config.Contexts["kind-e2e"].Cluster, "a"))
	printed, err := w.call("get kubeconfig --name e2e")
	assert.NilError(t, err)
	assert.Check(t, cmp.Contains(printed, "current-context: kind-e2e"))
	assert.Check(t, cmp.Equal(w.refused(), ""))
}

func TestKindRefusesWhatWouldNeedAnotherClusterOrTheUsersKubeconfig(t *testing.T) {
	home := clientcmd.RecommendedHomeFile
	clientcmd.RecommendedHomeFile = filepath.Join(t.TempDir(), "config")
	t.Cleanup(func() { clientcmd.RecommendedHomeFile = home })
	for calls, want := range map[string]string{
		"create cluster --config three-nodes.yaml":                        "--setup",
		"create cluster --image kindest/node:v1.30.0":                     "-k",
		"create cluster; delete cluster; create cluster --name second":    "called twice",
		"export kubeconfig --kubeconfig " + clientcmd.RecommendedHomeFile: "your own kubeconfig",
	} {
		w := newWorkbench(t)
		var err error
		for line := range strings.SplitSeq(calls, ";") {
			_, err = w.call(line)
		}
		assert.Check(t, cmp.ErrorContains(err, want))
		assert.Check(t, cmp.Contains(w.refused(), want))
	}
	_, err := os.Stat(clientcmd.RecommendedHomeFile)
	assert.Check(t, os.IsNotExist(err))
}
