package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"
)

// Release is a chart with its values.
type Release struct {
	// Files has the chart's folder or archive, under the name Chart.
	Files           fs.FS
	Chart           string
	Name, Namespace string
	// Values are YAML documents, of which the later win.
	Values [][]byte
}

// IsChart says whether a name is that of a chart's folder or archive.
func IsChart(files fs.FS, name string) bool {
	_, err := fs.Stat(files, path.Join(name, chartutil.ChartfileName))
	return err == nil || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// Load reads the chart and its values within the limits. It reads them anew each time, since Helm changes both.
func (r Release) Load() (*chart.Chart, common.Values, error) {
	var meter chartMeter
	values, err := r.loadValues(&meter)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := r.loadChart(&meter)
	if err != nil {
		return nil, nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, nil, errors.New("a library chart cannot be installed")
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		isWanted := func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }
		if !slices.ContainsFunc(loaded.Dependencies(), isWanted) {
			return nil, nil, fmt.Errorf("the subchart %s is not in its charts folder; run `helm dependency build`",
				wanted.Name)
		}
	}
	return loaded, values, checkSchemas(loaded)
}

// HasValues says whether any value is given. An upgrade that has none keeps those of the last revision.
func (r Release) HasValues() bool {
	values, err := r.loadValues(&chartMeter{})
	return err != nil || len(values) > 0 // Load reports it
}

func (r Release) loadValues(meter *chartMeter) (common.Values, error) {
	values := common.Values{}
	for i, text := range r.Values {
		if err := meter.addYAML(fmt.Sprint("values file ", i+1), text); err != nil {
			return nil, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("reading the values: %w", err)
		}
		values = loader.MergeMaps(values, layer)
	}
	return values, nil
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

// withSubcharts lists a chart and those inside it, at any depth.
func withSubcharts(top *chart.Chart) []*chart.Chart {
	all := []*chart.Chart{top}
	for _, sub := range top.Dependencies() {
		all = append(all, withSubcharts(sub)...)
	}
	return all
}

// checkSchemas refuses a schema that refers to a URL or a file, which Helm would download or read from the host.
func checkSchemas(top *chart.Chart) error {
	const address = "file:///values.schema.json"
	for _, each := range withSubcharts(top) {
		schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(each.Schema))
		if err != nil {
			continue // there is none, or Helm reports it
		}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{"urn": anySchema{}})
		if err = compiler.AddResource(address, schema); err == nil {
			_, err = compiler.Compile(address)
		}
		if outside, found := errors.AsType[*jsonschema.LoadURLError](err); found {
			return fmt.Errorf("the values.schema.json of %s names %s, and relapse reads nothing outside a chart; "+
				"copy that schema into it", each.Name(), outside.URL)
		}
	}
	return nil
}

// anySchema is what Helm takes a URN for.
type anySchema struct{}

func (anySchema) Load(string) (any, error) { return true, nil }
