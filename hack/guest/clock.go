package main

import (
	"fmt"
	"strconv"
	"time"
)

// clocks is a reading of the guest's own clocks, and of its hardware clock, which the emulator keeps.
type clocks struct{ system, hardware time.Time }

func readClocks() (clocks, error) {
	seconds, err := strconv.ParseInt(readText("/sys/class/rtc/rtc0/since_epoch"), 10, 64)
	if err != nil {
		return clocks{}, fmt.Errorf("reading the hardware clock: %w", err)
	}
	return clocks{system: time.Now(), hardware: time.Unix(seconds, 0)}, nil
}

// compareClocks prints how far each clock has gone, and fails unless they agree.
func compareClocks(before clocks) error {
	after, err := readClocks()
	if err != nil {
		return err
	}
	hardware := after.hardware.Sub(before.hardware)
	wall, monotonic := after.system.Round(0).Sub(before.system.Round(0)), after.system.Sub(before.system)
	fmt.Printf("\n== the host's clocks during the run\nhardware %s, wall %s, monotonic %s\n",
		hardware, wall.Round(time.Second), monotonic.Round(time.Second))
	// The hardware clock counts whole seconds, and the emulated timer drifts a little.
	if slack := 2*time.Second + hardware/200; (wall-hardware).Abs() > slack || (monotonic-hardware).Abs() > slack {
		return fmt.Errorf("the run has moved the host's clock by %s", (wall - hardware).Round(time.Second))
	}
	return nil
}
