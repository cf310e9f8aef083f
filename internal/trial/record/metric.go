package record

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/relapse-project/relapse/internal/timeline"
)

var sampleLine = regexp.MustCompile(`^[A-Za-z_:][\w:]*\s*(\{.*\}\s*|\s)([-+.\d]|NaN|Inf)`)

// readMetric returns the series of one name in Prometheus' text format or, if there are none, the names that
// are nearly it. Only its own lines are parsed, and as untyped, so that a name means just what is printed.
func readMetric(text []byte, name string) (series []timeline.Series, similar []string, err error) {
	var own bytes.Buffer
	var previous []byte
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(line, []byte(" # {")) // the rest is an exemplar of OpenMetrics
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		found := line[:max(0, bytes.IndexAny(line, "{ \t"))]
		if len(found) == 0 || !bytes.Equal(found, previous) {
			if !sampleLine.Match(line) {
				return nil, nil, fmt.Errorf("the answer is not in Prometheus' text format; it has the line %.60q", line)
			}
			if other := string(found); nearly(name, other) && !slices.Contains(similar, other) {
				similar = append(similar, other)
			}
		}
		if previous = found; string(found) == name {
			fmt.Fprintf(&own, "%s\n", line)
		}
	}
	if own.Len() == 0 {
		return nil, similar, nil
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&own)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the series of %s: %w", name, err)
	}
	for _, sample := range families[name].GetMetric() {
		one := timeline.Series{
			Labels: map[string]string{}, Value: strconv.FormatFloat(sample.GetUntyped().GetValue(), 'f', -1, 64),
		}
		for _, label := range sample.GetLabel() {
			one.Labels[label.GetName()] = label.GetValue()
		}
		series = append(series, one)
	}
	return series, nil, nil
}

// isGauge says whether a metric is declared as one, or is a count that is no part of a histogram or a summary.
func isGauge(text []byte, name string) bool {
	stem, counts := strings.CutSuffix(name, "_count")
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	return has("TYPE "+name+" gauge") || counts && !has(stem+"_sum") && !has("TYPE "+name+" counter")
}

// nearly says whether other is name mistyped, or with or without a suffix of its type.
func nearly(name, other string) bool {
	stem := func(text string) string {
		for _, suffix := range []string{"_total", "_count", "_sum", "_bucket"} {
			text = strings.TrimSuffix(text, suffix)
		}
		return strings.ToLower(text)
	}
	name, other = stem(name), stem(other)
	return name == other || len(name) >= 8 && levenshtein.ComputeDistance(name, other) == 1
}
