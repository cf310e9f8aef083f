package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/ignore"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/client-go/rest"
)

// Helm's own installer, pkg/action, would double what relapse compiles. So Helm loads, renders and
// sorts a chart, and relapse applies it, which also gives each object's rejection and warnings.

// Release is a chart with its values.
type Release struct {
	// Files has the chart's folder or archive, under the name Chart.
	Files           fs.FS
	Chart           string
	Name, Namespace string
	// Values are YAML documents, of which the later win.
	Values [][]byte
	// Revision counts from 1.
	Revision int
}

// Cluster is what a chart is rendered for.
type Cluster struct {
	Version     string
	APIVersions []string
	// Config serves the lookup function.
	Config *rest.Config
}

// Document is YAML, with the file of the chart that it came from.
type Document struct{ Source, Text string }

// Hook is an object that Helm makes before or after the others.
type Hook struct {
	Document
	// It is deleted before it is made again, once all hooks have succeeded, or once it has failed.
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
}

// Rendered is a chart's objects, in the order in which Helm makes them.
type Rendered struct {
	CRDs    []Document
	Before  []Hook
	Objects []Document
	After   []Hook
	// LeftOut names the hooks for other events, such as tests.
	LeftOut []string
}

// All lists every document in order.
func (r Rendered) All() []Document {
	documents := func(hooks []Hook) (all []Document) {
		for _, hook := range hooks {
			all = append(all, hook.Document)
		}
		return all
	}
	return slices.Concat(r.CRDs, documents(r.Before), r.Objects, documents(r.After))
}

// KubeVersionError says that a chart does not support a release of Kubernetes.
type KubeVersionError struct{ Wanted, Got string }

func (e *KubeVersionError) Error() string {
	return fmt.Sprintf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", e.Wanted, e.Got)
}

// IsChart says whether a name is that of a chart's folder or archive.
func IsChart(files fs.FS, name string) bool {
	_, err := fs.Stat(files, path.Join(name, chartutil.ChartfileName))
	return err == nil || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// Render renders the release for a cluster or, if that is nil, as `helm template` does.
func (r Release) Render(ctx context.Context, cluster *Cluster) (Rendered, error) {
	loaded, values, err := r.load()
	if err != nil {
		return Rendered{}, err
	}
	capabilities, templates := common.DefaultCapabilities.Copy(), engine.Engine{}
	if cluster != nil {
		version, err := common.ParseKubeVersion(cluster.Version)
		if err != nil {
			return Rendered{}, err
		}
		if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
			return Rendered{}, &KubeVersionError{Wanted: wanted, Got: version.String()}
		}
		capabilities.KubeVersion, capabilities.APIVersions, templates = *version, cluster.APIVersions, engine.New(cluster.Config)
	}
	upgrade := r.Revision > 1
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: r.Revision, IsInstall: !upgrade, IsUpgrade: upgrade}
	all, err := commonutil.ToRenderValues(loaded, values, options, capabilities)
	if err != nil {
		return Rendered{}, err
	}
	files, err := templates.RenderWithContext(ctx, loaded, all)
	if err != nil {
		return Rendered{}, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	var meter chartMeter
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := meter.addYAML(name+" (as rendered)", []byte(files[name])); err != nil {
			return Rendered{}, err
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return Rendered{}, err
	}
	rendered := sortHooks(hooks, upgrade)
	for _, m := range manifests {
		rendered.Objects = append(rendered.Objects, Document{m.Name, m.Content})
	}
	if !upgrade { // Helm never upgrades those
		rendered.CRDs = definitionsOf(loaded)
	}
	return rendered, nil
}

// CRDs returns the definitions that Helm installs before it renders anything.
func (r Release) CRDs() ([]Document, error) {
	loaded, _, err := r.load()
	if err != nil {
		return nil, err
	}
	return definitionsOf(loaded), nil
}

func definitionsOf(loaded *chart.Chart) (all []Document) {
	for _, crd := range loaded.CRDObjects() {
		all = append(all, Document{crd.Filename, string(crd.File.Data)})
	}
	return all
}

func sortHooks(hooks []*release.Hook, upgrade bool) (r Rendered) {
	before, after := release.HookPreInstall, release.HookPostInstall
	if upgrade {
		before, after = release.HookPreUpgrade, release.HookPostUpgrade
	}
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int { return cmp.Or(a.Weight-b.Weight, strings.Compare(a.Name, b.Name)) })
	for _, h := range hooks {
		hook := Hook{
			Document:        Document{h.Path, h.Manifest},
			DeleteBefore:    len(h.DeletePolicies) == 0 || slices.Contains(h.DeletePolicies, release.HookBeforeHookCreation),
			DeleteOnSuccess: slices.Contains(h.DeletePolicies, release.HookSucceeded),
			DeleteOnFailure: slices.Contains(h.DeletePolicies, release.HookFailed),
		}
		if slices.Contains(h.Events, before) {
			r.Before = append(r.Before, hook)
		}
		if slices.Contains(h.Events, after) {
			r.After = append(r.After, hook)
		}
		if !slices.Contains(h.Events, before) && !slices.Contains(h.Events, after) {
			r.LeftOut = append(r.LeftOut, fmt.Sprintf("%s/%s %v", strings.ToLower(h.Kind), h.Name, h.Events))
		}
	}
	return r
}

// load reads the chart anew each time, since choosing its subcharts changes it.
func (r Release) load() (*chart.Chart, common.Values, error) {
	var meter chartMeter
	for i, text := range r.Values {
		if err := meter.addYAML(fmt.Sprint("values file ", i+1), text); err != nil {
			return nil, nil, err
		}
	}
	loaded, err := r.loadChart(&meter)
	if err != nil {
		return nil, nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, nil, errors.New("a library chart cannot be installed")
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return nil, nil, fmt.Errorf("the subchart %s is not in its charts folder; run `helm dependency build`", wanted.Name)
		}
	}
	values := common.Values{}
	for _, text := range r.Values {
		layer, err := loader.LoadValues(bytes.NewReader(text))
		if err != nil {
			return nil, nil, fmt.Errorf("reading the values: %w", err)
		}
		values = loader.MergeMaps(values, layer)
	}
	return loaded, values, chartutil.ProcessDependencies(loaded, values)
}

func (r Release) loadChart(meter *chartMeter) (*chart.Chart, error) {
	if packed, err := fs.ReadFile(r.Files, r.Chart); err == nil {
		if err := meter.addArchive(r.Chart, bytes.NewReader(packed)); err != nil {
			return nil, err
		}
		return loader.LoadArchive(bytes.NewReader(packed))
	}
	folder, err := fs.Sub(r.Files, r.Chart)
	if err != nil {
		return nil, err
	}
	ignored, _ := fs.ReadFile(folder, ignore.HelmIgnore) // it is optional
	rules, err := ignore.Parse(bytes.NewReader(ignored))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	var files []*archive.BufferedFile
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir() && rules.Ignore(name, info):
			return fs.SkipDir
		case entry.IsDir() || rules.Ignore(name, info):
			return nil
		}
		content, err := fs.ReadFile(folder, name)
		files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(content, []byte("\ufeff"))})
		return cmp.Or(err, meter.add(name, info.Size(), bytes.NewReader(content)))
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}
