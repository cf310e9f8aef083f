package scenario

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"
	"sigs.k8s.io/yaml"
)

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	content, err := Schema()
	assert.NilError(t, err)
	golden.AssertBytes(t, content, "../../../docs/scenario.schema.json")
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(content))
	assert.NilError(t, err)
	compiler := jsonschema.NewCompiler()
	assert.NilError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	assert.NilError(t, err)
	validate := func(text string) error {
		var value any
		assert.NilError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	paths, _ := filepath.Glob("../../scenarios/*/scenario.yaml")
	assert.Assert(t, len(paths) > 20)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		assert.NilError(t, err)
		assert.Check(t, validate(string(text)), path)
	}
	const clean = `{apiVersion: relapse/v1, kind: Scenario, name: demo, steps: [apply: pod.yaml],
  fixed: [{pod: {name: web, phase: Running}, for: 10s}]}`
	assert.Check(t, validate(clean))
	for _, mistake := range [][2]string{
		{"steps", "stepz"}, {"Running", "Up"}, {"10s", "soon"}, {"apply: pod.yaml", "{apply: a, sleep: 1s}"},
	} {
		assert.Check(t, validate(strings.Replace(clean, mistake[0], mistake[1], 1)) != nil, mistake[1])
	}
}
