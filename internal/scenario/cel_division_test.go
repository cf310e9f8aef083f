package scenario

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestAWholeQuotientIsNotComparedWithAFraction(t *testing.T) {
	for text, refused := range map[string]bool{
		"failed / requests < 0.05":                 true,
		"answering && 0.5 > failed / requests":     true,
		"double(failed) / double(requests) < 0.05": false,
		"100 * failed / requests < 5":              false,
		"longestGap < 0.5":                         false,
	} {
		_, _, err := CompileTrafficCEL(text)
		assert.Check(t, (err != nil) == refused, "%s: %v", text, err)
	}
	_, err := CompileCEL("self.status.readyReplicas / self.spec.replicas >= 0.5", false)
	assert.Check(t, err != nil)
	_, err = CompileMetricCEL("value / value > 0.5")
	assert.Check(t, err)
}
