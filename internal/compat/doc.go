// Package compat has only tests. They check that what was released still works.
//
// Its testdata is frozen: a saved run for each version of the format, the examples of the manual of commit 86c2279, and
// lists of the released flags and JSON fields, which internal/cli checks. If a test here fails, fix the code.
// An example may change only together with an upgrade step in CHANGELOG.md.
package compat
