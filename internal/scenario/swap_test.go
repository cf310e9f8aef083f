package scenario

import (
	"testing"

	"go.yaml.in/yaml/v3"
	"gotest.tools/v3/assert"
)

func TestSwapImages(t *testing.T) {
	swaps := map[string]string{"a:1": "one", "localhost:5000/b": "two", "*": "busybox"}
	read := func(text string) Document {
		var node yaml.Node
		assert.NilError(t, yaml.Unmarshal([]byte(text), &node))
		return DocumentOf(&node)
	}
	for before, after := range map[string]string{
		"containers: [{image: 'a:1@sha256:ab', args: [x]}]": "containers: [{image: one, args: [x]}]",
		"containers: [{image: 'localhost:5000/b:2'}]":       "containers: [{image: two}]",
		"containers: [{image: 'a:2', args: [x]}]":           "containers: [{image: busybox, command: [sleep, '3600']}]",
		"containers: [{image: c, command: [x], args: [z]}]": "containers: [{image: busybox, command: [x], args: [z]}]",
		"containers: [{image: 'busybox:1', args: [x]}]":     "containers: [{image: busybox, args: [x]}]",
		"initContainers: [{image: c, args: [x]}]":           "initContainers: [{image: busybox}]",
		"{restartPolicy: Never, containers: [{image: c}]}":  "{restartPolicy: Never, containers: [{image: busybox}]}",
	} {
		object := read(before)
		SwapImages(object.Node(), swaps)
		got, err := object.JSON()
		assert.NilError(t, err)
		want, err := read(after).JSON()
		assert.NilError(t, err)
		assert.Equal(t, string(got), string(want))
	}
}
