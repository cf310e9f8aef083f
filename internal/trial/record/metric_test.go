package record

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestACountMayBeAGauge(t *testing.T) {
	for text, want := range map[string]bool{
		"# TYPE up_count gauge\nup_count 1\nup_sum 1": true, "up_count 1": true,
		"# TYPE up_count counter\nup_count 1": false, "up_count 1\nup_sum 4": false,
	} {
		assert.Check(t, isGauge([]byte(text), "up_count") == want, text)
	}
}

func TestAnExemplarIsNoPartOfASeries(t *testing.T) {
	series, _, err := readMetric([]byte(`jobs_total{a="b"} 7 # {trace_id="c"} 1.0 1700000000.5`+"\n"), "jobs_total")
	assert.NilError(t, err)
	assert.Assert(t, len(series) == 1 && series[0].Value == "7", "%v", series)
}
