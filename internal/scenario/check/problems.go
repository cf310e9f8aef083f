package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/relapse-project/relapse/internal/scenario"
)

// maxProblems is how many mistakes are reported at once.
const maxProblems = 20

// Problems gathers the mistakes of a scenario, each once although every case is checked. Its copies share one list.
type Problems struct {
	// File is the one that Addf names.
	File string
	list *[]error
}

// NewProblems starts an empty list.
func NewProblems(file string) Problems { return Problems{File: file, list: new([]error)} }

// In returns the same list, for the mistakes of another file.
func (p Problems) In(file string) Problems { return Problems{File: file, list: p.list} }

// Addf adds a mistake. Line 0 means the whole file.
func (p Problems) Addf(line int, format string, args ...any) {
	err := &scenario.Error{File: p.File, Line: line, Message: fmt.Sprintf(format, args...)}
	known := slices.ContainsFunc(*p.list, func(known error) bool { return known.Error() == err.Error() })
	if p.Count() < maxProblems && !known {
		*p.list = append(*p.list, err)
	}
}

// add adds an error, if there is one.
func (p Problems) add(line int, err error) {
	if err != nil {
		p.Addf(line, "%v", err)
	}
}

// Count is the number of mistakes so far.
func (p Problems) Count() int { return len(*p.list) }

// Any says whether there is a mistake.
func (p Problems) Any() bool { return p.Count() > 0 }

// Keep takes back all but the first mistakes.
func (p Problems) Keep(count int) { *p.list = (*p.list)[:count] }

// Err is all the mistakes, or nil.
func (p Problems) Err() error { return errors.Join(*p.list...) }
