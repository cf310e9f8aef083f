package render

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"
)

// Preview is what a chart renders with no cluster. It tells what the cluster must have, and is never applied.
type Preview struct {
	CRDs, Objects []Document
	Hooks         []Hook
	// AsksCluster is set if the chart may render something else on a cluster.
	AsksCluster bool
	// Failure is why the chart does not render, unless all it lacks may be a cluster's answer.
	// There may be objects all the same.
	Failure error
}

// Document is YAML, with the file of the chart that it came from.
type Document struct{ Source, Text string }

// Hook is an object that Helm makes at some events, such as pre-install or test.
type Hook struct {
	Document
	// Object is KIND/NAME.
	Object string
	Events []string
}

// Preview renders a revision, counted from 1, for a version of Kubernetes. With no version it is a guess, as that of
// `helm template` is. It fails only for a chart that cannot be read or is over the limits.
func (r Release) Preview(ctx context.Context, revision int, kubernetes string) (Preview, error) {
	loaded, values, err := r.Load()
	if err != nil {
		return Preview{}, err
	}
	if err := chartutil.ProcessDependencies(loaded, values); err != nil {
		return Preview{}, err
	}
	job := rendering{chart: loaded, values: values, capabilities: common.DefaultCapabilities.Copy()}
	job.options = common.ReleaseOptions{
		Name: r.Name, Namespace: r.Namespace, Revision: revision, IsInstall: revision == 1, IsUpgrade: revision > 1,
	}
	if version, err := common.ParseKubeVersion(kubernetes); err == nil {
		job.capabilities.KubeVersion = *version
	}
	preview := Preview{AsksCluster: r.asksCluster(loaded)}
	files, err := job.render(ctx, false)
	if err != nil && strings.HasPrefix(err.Error(), "parse error") {
		return Preview{}, err
	}
	if preview.Failure = err; err != nil {
		if files, err = job.render(ctx, true); err == nil && preview.AsksCluster {
			preview.Failure = nil
		}
	}
	for _, crd := range loaded.CRDObjects() {
		preview.CRDs = append(preview.CRDs, Document{crd.Filename, string(crd.File.Data)})
	}
	if err := measure(files, preview.CRDs); err != nil {
		return Preview{}, err
	}
	unsorted := preview.sort(files)
	preview.Failure = cmp.Or(preview.Failure, unsorted)
	return preview, nil
}

type rendering struct {
	chart        *chart.Chart
	values       common.Values
	options      common.ReleaseOptions
	capabilities *common.Capabilities
}

// render leaves out the chart's own checks if it is lenient, since they may be about what only a cluster has.
func (r rendering) render(ctx context.Context, lenient bool) (map[string]string, error) {
	values, err := commonutil.ToRenderValuesWithSchemaValidation(r.chart, r.values, r.options, r.capabilities, lenient)
	if err != nil {
		return nil, err
	}
	var templates engine.Engine
	if lenient {
		templates.CustomTemplateFuncs = template.FuncMap{
			"fail":     func(string) string { return "" },
			"required": func(_ string, value any) any { return value },
		}
	}
	files, err := templates.RenderWithContext(ctx, r.chart, values)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, err
}

// asksCluster reads the values and the other files too, since a chart can render those with tpl.
func (r Release) asksCluster(top *chart.Chart) bool {
	texts := slices.Clone(r.Values)
	for _, each := range withSubcharts(top) {
		for _, file := range each.Raw {
			texts = append(texts, file.Data)
		}
	}
	return slices.ContainsFunc(texts, func(text []byte) bool {
		asks := bytes.Contains(text, []byte("Capabilities")) || bytes.Contains(text, []byte("lookup"))
		return asks && bytes.Contains(text, []byte("{{"))
	})
}

func measure(files map[string]string, definitions []Document) error {
	var meter chartMeter
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := meter.addYAML(name+" (as rendered)", []byte(files[name])); err != nil {
			return err
		}
	}
	for _, definition := range definitions {
		if err := meter.addYAML(definition.Source, []byte(definition.Text)); err != nil {
			return err
		}
	}
	return nil
}

// sort enters the rendered files in the order in which Helm makes their objects.
func (p *Preview) sort(files map[string]string) error {
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return err
	}
	for _, m := range manifests {
		p.Objects = append(p.Objects, Document{m.Name, m.Content})
	}
	for _, h := range hooks {
		hook := Hook{Document: Document{h.Path, h.Manifest}, Object: strings.ToLower(h.Kind) + "/" + h.Name}
		for _, event := range h.Events {
			hook.Events = append(hook.Events, event.String())
		}
		p.Hooks = append(p.Hooks, hook)
	}
	return nil
}

// Plain rewrites YAML as Helm reads it: of two equal keys the later counts, and aliases are expanded.
// It leaves out the documents that are empty. The text must have been measured.
func Plain(text string) (documents [][]byte, err error) {
	parts := releaseutil.SplitManifests(text)
	order := releaseutil.BySplitManifestsOrder(slices.Collect(maps.Keys(parts)))
	sort.Sort(order)
	for _, key := range order {
		object, err := yaml.YAMLToJSON([]byte(parts[key]))
		if err != nil {
			return nil, err
		}
		if string(object) == "null" {
			continue
		}
		document, err := yaml.JSONToYAML(object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}
