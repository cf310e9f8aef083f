//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"log"

	"github.com/relapse-project/relapse/e2e"
)

func ExampleOptions_RunContext() {
	options := e2e.Options{
		Kubernetes: []string{"1.34.3"}, Root: "e2e/testdata/root", Vars: map[string]string{"replicas": "2"},
	}
	results, err := options.RunContext(context.Background(), "e2e/testdata/root/tests/upgrade")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Label(), results[0].Verdict == e2e.Fixed)
	// Output: upgrade 1.34.3 replicas=2 true
}
