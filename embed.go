// Package relapse carries the files that the relapse binary needs away from its checkout.
// The Go API is in package e2e.
package relapse

import "embed"

// Files holds the catalogue, the image recipes, and the agent's source with the module files that
// pin its dependencies. Its layout is not part of the API.
//
//go:embed scenarios images go.mod go.sum cmd/relapse-agent internal/agent fixtures
var Files embed.FS
