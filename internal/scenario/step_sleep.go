package scenario

import (
	"cmp"
	"fmt"
	"time"
)

func describeSleep(s Step) string { return "sleep " + cmp.Or(s.SleepText, s.Sleep.String()) }

// SleepPlaceholder stands in for a time that has variables of the run, each of which is a number or a whole time.
// It fails if no such values would make a time of it.
func SleepPlaceholder(text string) (Duration, error) {
	for _, value := range []string{"1", "1s"} {
		parsed, err := time.ParseDuration(withEach(text, value))
		if err == nil && parsed > 0 {
			return Duration(parsed), nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration; write it like 30s or ((round))00ms", text)
}

// fillSleep gives a step, whose variables have been filled in, the time that its text now says.
func (s *Step) fillSleep(written Step) error {
	if written.SleepText == "" {
		return nil
	}
	var length Duration
	if err := length.UnmarshalText([]byte(s.SleepText)); err != nil {
		return err
	}
	placeholder, err := SleepPlaceholder(written.SleepText)
	if err != nil {
		return err
	}
	// A time scale has stretched the placeholder.
	s.Sleep = Duration(float64(length) * (float64(written.Sleep) / float64(placeholder)))
	return nil
}
