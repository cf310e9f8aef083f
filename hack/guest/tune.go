package main

import (
	"errors"
	"os"
	"path/filepath"
)

// switchLessOften fits the guest's scheduler to the emulator, which forgets where it has put its translated
// code at each switch between processes. Without this, an idle cluster keeps two emulated processors busy.
func switchLessOften() error {
	const twentyMilliseconds = "20000000"
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*") // the pattern is valid
	for _, thread := range threads {
		// Children inherit it. A thread that has ended meanwhile needs none.
		_ = os.WriteFile(filepath.Join("/proc", filepath.Base(thread), "timerslack_ns"),
			[]byte(twentyMilliseconds), 0o600)
	}
	return errors.Join(
		os.WriteFile("/sys/kernel/debug/sched/features", []byte("NO_WAKEUP_PREEMPTION"), 0o600),
		os.WriteFile("/sys/kernel/debug/sched/base_slice_ns", []byte(twentyMilliseconds), 0o600))
}
