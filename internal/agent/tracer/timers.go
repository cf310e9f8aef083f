//go:build linux && amd64

package tracer

import (
	"maps"
	"time"

	"golang.org/x/sys/unix"
)

// realTimer is the key in alarms of the one timer that alarm and setitimer set. The others have their ids.
const realTimer = -1

// setAlarm notes a timer that sends a signal. Only the process itself could bring it forward.
func (p *process) setAlarm(id int, length, interval time.Duration) {
	if p.alarms == nil {
		p.alarms = map[int]time.Duration{}
	}
	if p.alarms[id] = hostTime(unix.CLOCK_MONOTONIC) + length; length > 0 && interval > 0 {
		p.alarms[id] = never
	}
}

func (p *process) hasAlarm() bool {
	maps.DeleteFunc(p.alarms, func(_ int, over time.Duration) bool { return over <= hostTime(unix.CLOCK_MONOTONIC) })
	return len(p.alarms) > 0
}

func (p *process) noteTimerFile(fd int) {
	if p.timerFiles == nil {
		p.timerFiles = map[int]bool{}
	}
	p.timerFiles[fd] = true
}

// eachTimer visits the timerfds that are running. It forgets the others, until the process sets them again.
func (p *process) eachTimer(visit func(fd int, setting unix.ItimerSpec)) {
	for fd := range p.timerFiles {
		running := false
		_ = p.withFile(fd, func(timer int) { // it may have been closed
			var setting unix.ItimerSpec
			err := unix.TimerfdGettime(timer, &setting)
			// systemd sets one to the end of time, to hear of changes to the clock.
			if running = err == nil && setting.Value != (unix.Timespec{}) &&
				setting.Value.Sec < int64(never/time.Second); running {
				visit(timer, setting)
			}
		})
		if !running {
			delete(p.timerFiles, fd)
		}
	}
}

func (p *process) nextTimer() time.Duration {
	next := never
	p.eachTimer(func(_ int, setting unix.ItimerSpec) { next = min(next, time.Duration(setting.Value.Nano())) })
	return next
}

func (p *process) advanceTimers(jump time.Duration) {
	p.eachTimer(func(fd int, setting unix.ItimerSpec) {
		setting.Value = unix.NsecToTimespec(max(1, setting.Value.Nano()-jump.Nanoseconds())) // 0 would stop it
		_ = unix.TimerfdSettime(fd, 0, &setting, nil)                                        // it has just been read
	})
}
