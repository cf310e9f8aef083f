//go:build !e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/relapse-project/relapse/e2e"
)

// In a test, each case is a subtest that fails unless it gets the verdict that it expects.
func ExampleOptions_Run() {
	testUpgrade := func(t *testing.T) {
		options := e2e.Options{
			Kubernetes: []string{"1.33", "1.34"}, Vars: map[string]string{"replicas": "2"}, Root: "testdata/root",
		}
		for _, result := range options.Run(t, "testdata/root/tests/upgrade") {
			if result.Verdict == e2e.Bug {
				t.Log(result.Evidence)
			}
		}
	}
	_ = testUpgrade // go test calls it, if it is named TestUpgrade
}

// This scenario uses ../../chart, and so needs a root.
func ExampleOptions_Validate() {
	options := e2e.Options{Root: "testdata/root", Vars: map[string]string{"replicas": "2"}}
	fmt.Println(options.Validate("testdata/root/tests/upgrade"))

	options.Vars = map[string]string{"replica": "2"}
	fmt.Println(options.Validate("testdata/root/tests/upgrade"))
	// Output:
	// <nil>
	// testdata/root/tests/upgrade/scenario.yaml: --var sets "replica", and nothing uses ((replica)); did you mean "replicas"?
}

func ExampleVerdict() {
	for _, verdict := range []e2e.Verdict{e2e.Bug, e2e.Fixed, e2e.Inconclusive} {
		result := e2e.Result{Verdict: verdict, Expected: e2e.Fixed}
		fmt.Printf("%s: contradicts %t, undecided %t\n", verdict, result.Contradicts(), result.Undecided())
	}
	// Output:
	// bug: contradicts true, undecided false
	// fixed: contradicts false, undecided false
	// inconclusive: contradicts false, undecided true
}
