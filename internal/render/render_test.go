package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func filesOf(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

func times(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

const (
	configMaps = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%[2]d}}\n"
	widget     = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: big}\n"
	chartFile  = "{apiVersion: v2, name: c, version: 1.0.0}"
)

var aliases = "a0: &a0 x\n" + times(9,
	"a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n")

func TestAKustomizationOverTheLimits(t *testing.T) {
	doubling := filesOf("d30/kustomization.yaml", "resources: [a.yaml]", "d30/a.yaml", widget, "kustomization.yaml",
		"resources: [d0]")
	for i := range 30 {
		doubling[fmt.Sprintf("d%d/kustomization.yaml", i)] = &fstest.MapFile{
			Data: fmt.Appendf(nil, "resources: [../d%d, ../d%[1]d]", i+1),
		}
	}
	for want, files := range map[string]fstest.MapFS{
		"a.yaml:11: the file is over": filesOf("kustomization.yaml", "resources: [a.yaml]",
			"a.yaml", widget+aliases),
		"patch:11: the file is over": filesOf("kustomization.yaml", "patches: [{path: patch}]",
			"patch", widget+aliases),
		"t.yaml:11: the file is over": filesOf("kustomization.yaml", "transformers: [t.yaml]",
			"t.yaml", widget+aliases),
		"kustomization.yaml:8: the file is over": filesOf("kustomization.yaml", aliases),
		"kustomization.yaml:1: the file is over": filesOf("kustomization.yaml",
			fmt.Sprintf("patches: [{patch: %q}]", widget+aliases)),
		"a base counted each time": doubling,
	} {
		_, _, err := Kustomize(files, ".")
		assert.Check(t, cmp.ErrorContains(err, want))
	}
}

func TestAGeneratorsMistakeQuotesNoValue(t *testing.T) {
	for _, generator := range []string{
		"literals: [a=swordfish, b]", "literals: [a=swordfish], files: [missing]", "literals: [a=swordfish, a=b]",
	} {
		_, _, err := Kustomize(filesOf("kustomization.yaml", "secretGenerator: [{name: db, "+generator+"}]"), ".")
		assert.Assert(t, err != nil)
		assert.Check(t, !strings.Contains(err.Error(), "swordfish"), err)
	}
}

// manyApps has objects that refer to others in their own file, in another, and in a base under its prefix.
func manyApps(more string) fstest.MapFS {
	return filesOf(
		"base/kustomization.yaml",
		"{namePrefix: b-, resources: [maps.yaml, one.yaml], secretGenerator: [{name: db, literals: [a=b]}]}",
		"base/maps.yaml", times(350, configMaps),
		"base/one.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}",
		"app/kustomization.yaml", `resources: [../base, apps.yaml]
namespace: shop
nameSuffix: -x
labels: [{pairs: {a: b}, includeSelectors: true}]
images: [{name: busybox, newTag: "2"}]
replicas: [{name: app7, count: 3}]
patches:
- {path: patch.yaml}
- {target: {kind: Service}, patch: "- {op: add, path: /spec/type, value: NodePort}"}
`+more,
		"app/patch.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b-c300}, data: {a: b}}",
		"app/apps.yaml", times(80, `--- # one application
{apiVersion: v1, kind: Service, metadata: {name: app%[1]d}, spec: {ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app%[1]d}, spec: {template: {spec: {serviceAccountName: robot,
  containers: [{name: a, image: busybox, envFrom: [{configMapRef: {name: b-c%[2]d}}, {configMapRef: {name: c2%[2]d}},
  {secretRef: {name: db}}]}]}}}}
`))
}

// coupled takes values from one object to others, in each way that kustomize has.
const coupled = `vars: [{name: PORT, objref: {apiVersion: v1, kind: Service, name: app3}}]
replacements:
- source: {kind: ServiceAccount}
  targets: [{select: {kind: Service}, fieldPaths: [metadata.annotations.robot], options: {create: true}}]
- path: replacement.yaml
transformers: [transformers.yaml]
`

func coupledApps() fstest.MapFS {
	files := manyApps(coupled)
	maps.Copy(files, filesOf("app/replacement.yaml", `source: {kind: Deployment, name: app7, fieldPath: spec.replicas}
targets: [{select: {kind: Deployment}, fieldPaths: [spec.minReadySeconds], options: {create: true}}]`,
		"app/transformers.yaml", `{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: a}, prefix: t-,
  fieldSpecs: [{kind: Service, path: metadata/name}]}
---
{apiVersion: builtin, kind: LabelTransformer, metadata: {name: b}, labels: {c: d}, fieldSpecs: [{path: metadata/labels}]}`))
	apps := files["app/apps.yaml"]
	apps.Data = bytes.ReplaceAll(apps.Data, []byte("image: busybox,"), []byte("image: busybox, args: [$(PORT)],"))
	return files
}

func TestPartsBuildWhatTheWholeDoes(t *testing.T) {
	for sample, files := range map[string]fstest.MapFS{
		"name: b-c270-x\n        - secretRef:\n            name: b-db-x-": manyApps(""),
		"minReadySeconds: 3\n": coupledApps(),
	} {
		want, wantRead, err := buildWhole(files, "app")
		assert.NilError(t, err)
		found, err := surveyOf(files, "app")
		assert.NilError(t, err)
		got, read := found.buildInParts("app")
		assert.Assert(t, got != nil, sample)
		assert.Equal(t, string(got), string(want))
		assert.DeepEqual(t, read, wantRead)
		assert.Check(t, cmp.Contains(string(got), sample))
	}
}

func TestWhatIsBuiltWhole(t *testing.T) {
	twice := manyApps("")
	twice["base/one.yaml"].Data = []byte(times(1, configMaps))
	for _, files := range []fstest.MapFS{
		twice, manyApps("sortOptions: {order: fifo}"), manyApps("transformers: [../base]"),
		manyApps("replacements: [{source: {kind: Secret}, targets: [{select: {name: app9}}]}]"),
		// This makes up the name b-c333, of a ConfigMap that no file refers to.
		manyApps(
			`replacements: [{sourceValue: "333", targets: [{select: {kind: Deployment}, options: {delimiter: c, index: 1},
  fieldPaths: [spec.template.spec.containers.0.envFrom.0.configMapRef.name]}]}]`),
		manyApps("- {target: {name: c1}, patch: '[{op: replace, path: /metadata/name, value: z}]'}"),
	} {
		found, err := surveyOf(files, "app")
		assert.NilError(t, err)
		got, _ := found.buildInParts("app")
		assert.Check(t, got == nil)
	}
}

func BenchmarkFiveThousandObjects(b *testing.B) {
	for name, more := range map[string]string{"plain": "", "coupled": `
vars: [{name: A, objref: {apiVersion: v1, kind: ConfigMap, name: c1}}]
replacements: [{source: {name: c2}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a], options: {create: true}}]}]
transformers:
- "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, labels: {a: b}, fieldSpecs: [{path: metadata/labels}]}"`,
	} {
		files := filesOf("kustomization.yaml", "resources: [a.yaml]"+more, "a.yaml", times(5000, configMaps)+
			"---\n{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {b: $(A)}}}")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _, err := Kustomize(files, ".")
				assert.NilError(b, err)
			}
		})
	}
}

func packed(t *testing.T, pairs ...string) string {
	t.Helper()
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for name, file := range filesOf(append(pairs, "Chart.yaml", chartFile)...) {
		assert.NilError(t, archive.WriteHeader(&tar.Header{Name: "c/" + name, Size: int64(len(file.Data))}))
		_, err := archive.Write(file.Data)
		assert.NilError(t, err)
	}
	assert.NilError(t, archive.Close())
	assert.NilError(t, zipped.Close())
	return out.String()
}

func TestAChartOverTheLimits(t *testing.T) {
	half := packed(t, "big", strings.Repeat("0", 33<<20))
	var many []string
	for i := range 5000 {
		many = append(many, fmt.Sprint(i), "")
	}
	for _, c := range []struct {
		want    string
		release Release
	}{
		{"unpacked", Release{Chart: "c.tgz", Files: filesOf("c.tgz", packed(t, "charts/a.tgz", half, "charts/b.tgz", half))}},
		{"unpacked",
			Release{Chart: "c", Files: filesOf("c/Chart.yaml", chartFile, "c/charts/a.tgz", half, "c/charts/b.tgz", half)}},
		{"unpacked", Release{Chart: "c.tgz", Files: filesOf("c.tgz", packed(t, many...))}},
		{"a.tgz/c/values.yaml:8: ",
			Release{Chart: "c.tgz", Files: filesOf("c.tgz", packed(t, "charts/a.tgz", packed(t, "values.yaml", aliases)))}},
		{"(as rendered):11: ",
			Release{Chart: "c.tgz", Files: filesOf("c.tgz", packed(t, "templates/a.yaml", widget+aliases))}},
		{"values file 1:8: ", Release{Chart: "c.tgz", Files: filesOf("c.tgz", packed(t)), Values: [][]byte{[]byte(aliases)}}},
	} {
		_, err := c.release.Preview(t.Context(), 1, "")
		assert.Check(t, cmp.ErrorContains(err, c.want))
		assert.Check(t, cmp.ErrorContains(err, "over the limit"))
	}
}
