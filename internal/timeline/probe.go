package timeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Probe is an answer that differs from the one before it. A probe that could not be made is a Gap.
type Probe struct {
	// Name is that of its Source.
	Name string `json:"name"`

	Status int    `json:"status,omitempty"`
	Body   string `json:"body,omitempty"`
	// Truncated is set if the body goes on.
	Truncated bool `json:"truncated,omitempty"`
	// Error is set, in place of those, for a request that got no answer.
	Error string `json:"error,omitempty"`
	// UnknownPort is set with Error if nothing says that the port is the right one.
	UnknownPort bool `json:"unknownPort,omitempty"`

	// Series are those of a scraped metric. If there are none, Similar has the names that are nearly its own.
	Series  []Series `json:"series,omitempty"`
	Similar []string `json:"similar,omitempty"`
}

// Series is one line of a metric.
type Series struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Value is text, since JSON has no NaN or infinity.
	Value string `json:"value"`
}

// String is what follows the metric's name in Prometheus' text format.
func (s Series) String() string {
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		labels = append(labels, fmt.Sprintf("%s=%q", key, s.Labels[key]))
	}
	if labels == nil {
		return " " + s.Value
	}
	return "{" + strings.Join(labels, ",") + "} " + s.Value
}
