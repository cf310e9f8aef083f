package main

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestChangesToTheHostAreFound(t *testing.T) {
	aspects := []aspect{{name: "sysctls"}, {name: "modules", tolerated: true}}
	before := survey{"sysctls": {"kernel.panic = 0"}, "modules": {"ext4"}}

	withNFS := survey{"sysctls": {"kernel.panic = 0", "fs.nfs.nlm_timeout = 10"}, "modules": {"ext4", "nfs"}}
	report, same := describe(aspects, before, withNFS)
	assert.Equal(t, report, "sysctls: unchanged (2)\nmodules: +nfs\n")
	assert.Check(t, same)

	report, same = describe(aspects, before, survey{"sysctls": {"kernel.panic = 10"}, "modules": {"ext4"}})
	assert.Equal(t, report, "sysctls: -kernel.panic = 0, +kernel.panic = 10\nmodules: unchanged (1)\n")
	assert.Check(t, !same)
}
