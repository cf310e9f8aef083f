// Package plaintext is the one place where a user's bytes become text.
package plaintext

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives UTF-8. It decodes as a byte order mark says, and passes input without one on as it is.
func NewReader(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}
