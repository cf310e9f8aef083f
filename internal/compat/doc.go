// Package compat has only tests. They check that what the released commits, 9d08406 and 86c2279, offered still works.
//
// Its testdata is frozen: scenario files of each release, runs that their binaries saved, and lists of the first one's
// flags and JSON fields, which internal/cli checks. If a test here fails, fix the code and not the data.
package compat
