package fake

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/kube"
)

func TestOnlyTestsImportTheFake(t *testing.T) {
	checked, forTests := 0, regexp.MustCompile(`/internal/(backend/fake|run/runtest)"$`)
	assert.NilError(t, filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") ||
			filepath.Base(filepath.Dir(path)) == "runtest" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, imported := range file.Imports {
			assert.Check(t, !forTests.MatchString(imported.Path.Value), "%s imports %s", path, imported.Path.Value)
		}
		return nil
	}))
	assert.Assert(t, checked > 100, "the walk did not start at the module's root")
}

// complaints is a test that notes its failures.
type complaints struct {
	testing.TB
	made []string
}

func (c *complaints) Cleanup(func()) {}

func (c *complaints) Errorf(format string, args ...any) {
	c.made = append(c.made, fmt.Sprintf(format, args...))
}

func TestTheLedgerReportsLeaksAndMisuse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := &complaints{TB: t}
		b := New(inner)
		plan, err := b.Prepare(t.Context(), backend.Spec{Nodes: make([]backend.NodeSpec, 1)})
		assert.NilError(t, err)
		cluster, err := plan.Create(t.Context(), "")
		assert.NilError(t, err)
		b.checkLedger()
		plan.Close()
		assert.NilError(t, cluster.Delete(t.Context()))
		b.checkLedger()
		_, err = cluster.API().Now(t.Context())
		assert.NilError(t, err)
		assert.NilError(t, cluster.Park())
		assert.DeepEqual(t, inner.made, []string{
			"1 clusters, 1 plans and 0 streams have leaked",
			"GET /version was called on cluster fake-0 after its end",
			"the life of cluster fake-0 was ended twice",
		})
	})
}

func TestSelectorsAndDryRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, err := New(t).Prepare(t.Context(), backend.Spec{Nodes: make([]backend.NodeSpec, 1)})
		assert.NilError(t, err)
		defer plan.Close()
		cluster, err := plan.Create(t.Context(), "")
		assert.NilError(t, err)
		defer func() { assert.Check(t, cluster.Delete(t.Context())) }()
		ctx, server, api := t.Context(), cluster.(*Cluster).Server, cluster.API().In(kube.Pods, "a")
		put := func(name, app string) {
			server.Put(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: a, labels: {app: %s}}}",
				name, app))
		}
		web := metav1.ListOptions{LabelSelector: "app=web"}
		changes, err := api.Watch(ctx, web)
		assert.NilError(t, err)
		defer changes.Stop()
		put("one", "web")
		put("two", "db")
		put("one", "db")
		put("two", "web")
		for _, want := range []watch.EventType{watch.Added, watch.Deleted, watch.Added} {
			assert.Equal(t, (<-changes.ResultChan()).Type, want)
		}
		list, err := api.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=one"})
		assert.NilError(t, err)
		assert.Assert(t, len(list.Items) == 1 && list.Items[0].GetName() == "one")

		before, dryRun := server.changes.len(), []string{metav1.DryRunAll}
		list.Items[0].SetName("three")
		_, err = api.Create(ctx, &list.Items[0], metav1.CreateOptions{DryRun: dryRun})
		assert.NilError(t, err)
		_, err = api.Patch(ctx, "one", types.MergePatchType, []byte(`{"a": 1}`), metav1.PatchOptions{DryRun: dryRun})
		assert.NilError(t, err)
		assert.NilError(t, api.Delete(ctx, "one", metav1.DeleteOptions{DryRun: dryRun}))
		assert.Equal(t, server.changes.len(), before)

		assert.NilError(t, api.DeleteCollection(ctx, metav1.DeleteOptions{}, web))
		assert.Check(t, slices.Contains(server.Objects(), "pods/a/one") && !slices.Contains(server.Objects(), "pods/a/two"))
	})
}
