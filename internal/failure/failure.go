// Package failure has the kinds of error that callers act on. Find them with errors.As, or with Is.
package failure

import (
	"errors"
	"fmt"
)

// Input is a mistake in a flag, a name or a file of the user's. The exit code is 2.
type Input struct{ Err error }

// Infrastructure is a failure of the host, the engine or a cluster. It says nothing about a release.
type Infrastructure struct{ Err error }

// Rejected is the API server's refusal of a request that a step made. It is evidence.
type Rejected struct{ Err error }

// Unsupported says that a release, host or backend cannot run a scenario. The verdict is skipped.
type Unsupported struct{ Err error }

func (e *Input) Error() string          { return e.Err.Error() }
func (e *Infrastructure) Error() string { return e.Err.Error() }
func (e *Rejected) Error() string       { return e.Err.Error() }
func (e *Unsupported) Error() string    { return e.Err.Error() }

func (e *Input) Unwrap() error          { return e.Err }
func (e *Infrastructure) Unwrap() error { return e.Err }
func (e *Rejected) Unwrap() error       { return e.Err }
func (e *Unsupported) Unwrap() error    { return e.Err }

// Inputf formats an *Input.
func Inputf(format string, args ...any) error { return &Input{fmt.Errorf(format, args...)} }

// Unsupportedf formats an *Unsupported.
func Unsupportedf(format string, args ...any) error { return &Unsupported{fmt.Errorf(format, args...)} }

// AsInfrastructure marks an error, unless it is nil or is already known to be the user's.
func AsInfrastructure(err error) error {
	if err == nil || Is[*Input](err) {
		return err
	}
	return &Infrastructure{err}
}

// Is says whether err is, or wraps, that kind of error.
func Is[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}
