// Command relapse reproduces Kubernetes bugs on real kind clusters.
package main

import (
	"os"

	"github.com/relapse-project/relapse/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
