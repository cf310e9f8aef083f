package render

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func chartOf(pairs ...string) Release {
	return Release{Chart: ".", Name: "app", Files: filesOf(append(pairs, "Chart.yaml", chartFile)...)}
}

func TestWhatAChartRendersWithNoCluster(t *testing.T) {
	const lookUp = `{{ $old := lookup "v1" "Secret" "a" "b" }}`
	for _, c := range []struct {
		template, object, failure string
		asks                      bool
	}{
		{widget, "big", "", false},
		{widget + "spec: {{ .Capabilities.KubeVersion }}", "spec: v1.29.4", "", true},
		{lookUp + `{{ if not $old }}{{ fail "no Secret" }}{{ end }}` + widget, "big", "", true},
		{widget + `spec: {{ required "set the size" .Values.size }}`, "big", "set the size", false},
		{lookUp + widget + "spec: {{ $old.data.password }}", "", "nil pointer", true},
		{widget + "spec: [", "", "YAML parse error", false},
	} {
		got, err := chartOf("templates/a.yaml", c.template).Preview(t.Context(), 2, "1.29.4")
		assert.NilError(t, err, c.template)
		assert.Check(t, cmp.Equal(got.AsksCluster, c.asks), c.template)
		rendered := len(got.Objects) == 1 && strings.Contains(got.Objects[0].Text, c.object)
		assert.Check(t, cmp.Equal(rendered, c.object != ""), c.template)
		if c.failure == "" {
			assert.Check(t, got.Failure, c.template)
		} else {
			assert.Check(t, cmp.ErrorContains(got.Failure, c.failure))
		}
	}
}

func TestAChartThatCannotBeRead(t *testing.T) {
	for want, release := range map[string]Release{
		"parse error at (c/templates/a.yaml:1)": chartOf("templates/a.yaml", "{{ if }}"),
		"names http://127.0.0.1:0/a.json":       chartOf("values.schema.json", `{"$ref": "http://127.0.0.1:0/a.json"}`),
		"names file:///a.json":                  chartOf("values.schema.json", `{"items": {"$ref": "a.json"}}`),
	} {
		_, err := release.Preview(t.Context(), 1, "")
		assert.Check(t, cmp.ErrorContains(err, want))
	}
}

func TestPlainReadsAsHelmDoes(t *testing.T) {
	got, err := Plain("# nothing\n---\na: 1\na: &two '2'\nb: *two\n---\nc: 12345678901234567\nd: |\n  a\n")
	assert.NilError(t, err)
	assert.DeepEqual(t, got, [][]byte{[]byte("a: \"2\"\nb: \"2\"\n"), []byte("c: 12345678901234567\nd: |\n  a\n")})
}
