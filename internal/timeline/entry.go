// Package timeline is the record of a run: a file of JSON lines that is only ever appended to.
// Readers stream it, so a long run costs disk and not memory.
package timeline

import (
	"encoding/json"
	"time"
)

// Version is the version of the format. The first entry of a file carries it.
const Version = 1

// Entry is one thing that happened. One of its pointers is set.
type Entry struct {
	// At is when relapse learned of it, in nanoseconds since the start, by the host's monotonic clock.
	At time.Duration `json:"at"`

	Start   *Start  `json:"start,omitempty"`
	Step    *Step   `json:"step,omitempty"`
	Fault   *Fault  `json:"fault,omitempty"`
	Event   *Event  `json:"event,omitempty"`
	Object  *Object `json:"object,omitempty"`
	Journal *Line   `json:"journal,omitempty"`
	Log     *Line   `json:"log,omitempty"`
	Listen  *Listen `json:"listen,omitempty"`
	Gap     *Gap    `json:"gap,omitempty"`
	Judging *Mark   `json:"judging,omitempty"`
	End     *End    `json:"end,omitempty"`
}

// Start opens a timeline.
type Start struct {
	Version    int       `json:"version"`
	Time       time.Time `json:"time"`
	Scenario   string    `json:"scenario"`
	Case       string    `json:"case,omitempty"`
	Kubernetes string    `json:"kubernetes"`
	Namespace  string    `json:"namespace"`
}

// Step is the start or the end of a step.
type Step struct {
	// Index counts the steps that the case takes, from 0.
	Index    int    `json:"index"`
	Name     string `json:"name,omitempty"`
	Text     string `json:"text"`
	Ended    bool   `json:"ended,omitempty"`
	ExitCode int    `json:"exitCode,omitempty"`
	Output   string `json:"output,omitempty"`
}

// Fault is a fault that has taken effect, or has been undone.
type Fault struct {
	Text   string `json:"text"`
	Undone bool   `json:"undone,omitempty"`
	// Momentary marks one that ends by itself, such as a restart.
	Momentary bool `json:"momentary,omitempty"`
}

// Event is a Kubernetes event, or more occurrences of an earlier one.
type Event struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	Source    string `json:"source,omitempty"`
	// Times is how many occurrences are new with this entry.
	Times int `json:"times"`
}

// Object is a state of an API object. State is empty once it is deleted.
type Object struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name"`
	State     json.RawMessage `json:"state,omitempty"`
}

// Line is a line of a journal or of a container's log.
type Line struct {
	Node      string `json:"node,omitempty"`
	Sidecar   string `json:"sidecar,omitempty"`
	Unit      string `json:"unit,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	Message   string `json:"message"`
}

// Source is something that the recorder listens to. One field is set.
type Source struct {
	// Kind is a watched kind, Event included.
	Kind    string `json:"kind,omitempty"`
	Node    string `json:"node,omitempty"`
	Journal string `json:"sidecarJournal,omitempty"`
	Log     string `json:"sidecarLog,omitempty"`
}

func (s Source) String() string {
	switch {
	case s.Kind != "":
		return "the " + s.Kind + " watch"
	case s.Node != "":
		return "the journal and logs of node " + s.Node
	case s.Journal != "":
		return "the journal of side container " + s.Journal
	}
	return "the log of side container " + s.Log
}

// Listen says that the recorder has begun to listen to a source, and so what a recording can answer.
type Listen struct {
	Source Source `json:"source"`
	// Namespaces limits a kind, or a node's pod logs. For a kind, none means all.
	Namespaces []string `json:"namespaces,omitempty"`
	// Journal is set for a node whose journal is recorded.
	Journal bool `json:"journal,omitempty"`
}

// Gap says that the recorder has lost a source, or has it again and has caught up.
type Gap struct {
	Source Source `json:"source"`
	Closed bool   `json:"closed,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Mark is the end of the last step, from which signatures are judged.
type Mark struct {
	// Vars holds the run's variables, which signatures may use.
	Vars map[string]string `json:"vars"`
}

// End closes what is judged. Only the undoing of faults follows it.
type End struct {
	// Broken says what broke, if the cluster, a side container or a step did.
	Broken string `json:"broken,omitempty"`
	// Unmet names a wait that never held.
	Unmet   string   `json:"unmet,omitempty"`
	Details []string `json:"details,omitempty"`
	// Masked is set in a saved timeline that secrets were taken out of.
	Masked bool `json:"masked,omitempty"`
}
