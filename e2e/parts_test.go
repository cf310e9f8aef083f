//go:build e2e

package e2e_test

import (
	"testing"

	"github.com/relapse-project/relapse/e2e"
)

// The first run compiles the add-ons. The host needs loop devices and XFS.
func TestParts(t *testing.T) {
	e2e.Options{Parallel: 2}.Run(t, "e2e/testdata/parts")
}
