//go:build linux && !amd64

package tracer

import (
	"context"
	"errors"
)

var errArchitecture = errors.New("a cluster can have a clock of its own only on amd64")

// Trace fails, since the code that it gives to processes is for amd64.
func (Dir) Trace(context.Context) error { return errArchitecture }

func installFilter() error { return errArchitecture }
