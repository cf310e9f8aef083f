package helm

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/postrenderer"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
)

// imageSwaps is a post-renderer, so that hooks, tests and the stored release have the other images too.
type imageSwaps map[string]string

// swapping is nil for no swaps, since Helm rewrites all that a post-renderer gets.
func swapping(images map[string]string) postrenderer.PostRenderer {
	if len(images) == 0 {
		return nil
	}
	return imageSwaps(images)
}

func (swaps imageSwaps) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	if err := measure(rendered.Bytes()); err != nil {
		return nil, err
	}
	documents, err := render.Plain(rendered.String())
	if err != nil {
		return nil, err
	}
	var swapped bytes.Buffer
	for _, document := range documents {
		var object yaml.Node
		if err := yaml.Unmarshal(document, &object); err != nil {
			return nil, err
		}
		scenario.SwapImages(&object, swaps)
		text, err := yaml.Marshal(&object)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&swapped, "---\n%s", text)
	}
	return &swapped, nil
}

// measure is for what a chart has rendered on a cluster, which may be more than it did with none.
func measure(text []byte) error {
	if _, over := limit.Measure(text, false); over != nil {
		return fmt.Errorf("the chart (as rendered):%w", over)
	}
	return nil
}
