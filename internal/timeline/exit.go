package timeline

import (
	"fmt"
	"time"
)

// Exit is the end of the user's own command. What it printed is in the Output entries before it.
type Exit struct {
	// Code is 128 and the signal's number for one that Signal has killed.
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// TimedOut is its limit, if relapse has ended it for that.
	TimedOut time.Duration `json:"timedOut,omitempty"`
	// Ended is when it did. The entry comes later, after what it left behind has ended too.
	Ended time.Duration `json:"ended"`
	// Connections counts those that it made to the API server.
	Connections int  `json:"connections,omitempty"`
	RanKubectl  bool `json:"ranKubectl,omitempty"`
	// Refused is what it asked of kind, and relapse could not do.
	Refused string `json:"refused,omitempty"`
	// LeftBehind counts the processes that outlived it.
	LeftBehind int `json:"leftBehind,omitempty"`
	// Missed is the first step that acts and was not done by its end.
	Missed string `json:"missed,omitempty"`
}

func (e *Exit) String() string {
	switch {
	case e.TimedOut > 0:
		return fmt.Sprintf("the command had not ended after %s, so relapse ended it", e.TimedOut)
	case e.Signal != "":
		return "the command was killed by " + e.Signal
	}
	return fmt.Sprint("the command exited with ", e.Code)
}
