// Package compat has only tests. They check that what the first release (commit 9d08406) offered still works.
//
// Its testdata is frozen: copies of that release's scenario files, a run that its binary saved, and lists of
// its flags and JSON fields, which internal/cli checks. If a test here fails, fix the code and not the data.
package compat
