package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/printable"
	"github.com/relapse-project/relapse/internal/result"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
}

// details is a result's evidence and notes as plain text.
func details(r result.Result) string {
	lines := slices.Clone(r.Evidence)
	if line := r.WitnessLine(); line != "" {
		lines = append(lines, line)
	}
	for _, workload := range r.Workloads {
		lines = append(lines, workload.Lines()...)
	}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return printable.Text(strings.Join(lines, "\n"))
}

func (r *Report) junitCases() (cases []junitCase) {
	if a := r.answer(); a != nil {
		return a.junitCases()
	}
	contradicted := r.tally().contradicted > 0
	for _, run := range r.Results {
		c := junitCase{
			Class: run.Scenario, Name: printable.Text(run.Label()), Seconds: run.Seconds,
			Output: printable.Text(headline(run)) + "\n" + details(run),
		}
		switch {
		case run.Contradicts() && contradicted:
			c.Failure = &junitProblem{fmt.Sprintf("expected %s, got %s", run.Expected, run.Verdict)}
		case run.StoppedAtWait() && r.Bisect != nil && r.ExitCode() == 0: // the bisect took it for an answer
		case run.Undecided():
			c.Error = &junitProblem{printable.Text(fmt.Sprintf("%s: %s", run.Verdict, run.Reason))}
		case run.Verdict == judge.Skipped:
			c.Skipped = &junitProblem{printable.Text(run.Reason)}
		}
		cases = append(cases, c)
	}
	for _, shard := range r.Missing {
		cases = append(cases,
			junitCase{Class: "shards", Name: "shard " + shard, Error: &junitProblem{"its results are missing"}})
	}
	return cases
}

func (r *Report) writeJUnit(out io.Writer) error {
	var suites []junitSuite
	for _, part := range r.parts() {
		cases := part.junitCases()
		suites = append(suites, junitSuite{
			Name: "relapse", Cases: cases, Tests: len(cases),
			Failures: countFunc(cases, func(c junitCase) bool { return c.Failure != nil }),
			Errors:   countFunc(cases, func(c junitCase) bool { return c.Error != nil }),
			Skipped:  countFunc(cases, func(c junitCase) bool { return c.Skipped != nil }),
		})
	}
	content, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suites  []junitSuite
	}{Suites: suites}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, content)
	}
	return err
}
