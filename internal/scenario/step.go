package scenario

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Step is one action, and how to take it.
type Step struct {
	Apply  string       `yaml:"apply" action:"true" doc:"Applies the manifests in a file beside the scenario."`
	Patch  *Patch       `yaml:"patch" action:"true"`
	Delete *Delete      `yaml:"delete" action:"true"`
	Wait   *Observation `yaml:"wait" action:"true" doc:"Blocks until the observation holds."`
	Sleep  Duration     `yaml:"sleep" action:"true"`
	Exec   *Exec        `yaml:"exec" action:"true"`
	Fault  *Fault       `yaml:"fault" action:"true"`

	Name         string            `yaml:"name" doc:"For since and the step observation."`
	Timeout      Duration          `yaml:"timeout" doc:"Default: 2m."`
	AllowFailure bool              `yaml:"allowFailure" doc:"A rejection or a non-zero exit is recorded, and the run goes on."`
	SaveAs       string            `yaml:"saveAs" doc:"Makes the output a variable."`
	Trigger      bool              `yaml:"trigger" doc:"Evidence counts as new from the start of this step, not of the last."`
	When         map[string]string `yaml:"when" doc:"The step is taken only in cases with these variable values."`

	// Manifests is the content of Apply.
	Manifests []Manifest `yaml:"-"`
	Position
}

// Patch is a JSON merge patch.
type Patch struct {
	Object    string   `yaml:"object" required:"true" doc:"KIND/NAME."`
	Namespace string   `yaml:"namespace"`
	Merge     Document `yaml:"merge" required:"true"`
}

// Delete deletes an object.
type Delete struct {
	Object      string `yaml:"object" required:"true" doc:"KIND/NAME."`
	Namespace   string `yaml:"namespace"`
	Wait        *bool  `yaml:"wait" doc:"Default: true."`
	GracePeriod *int64 `yaml:"gracePeriod" doc:"In seconds."`
}

// Exec runs a command.
type Exec struct {
	In        string   `yaml:"in" required:"true" doc:"node, node/NAME, pod/NAME or sidecar/NAME."`
	Container string   `yaml:"container" doc:"For a pod with several."`
	Command   []string `yaml:"command" required:"true"`
}

// spellOutTargets lets a target have its kind in any form that a reference may, such as Pod/web.
func (s Step) spellOutTargets() {
	var targets []*string
	if s.Exec != nil {
		targets = append(targets, &s.Exec.In)
	}
	if f := s.Fault; f != nil {
		if targets = append(targets, &f.Stop, &f.Kill, &f.Pause, &f.Reboot); f.Traffic() != nil {
			targets = append(targets, &f.Traffic().To)
		}
	}
	for _, target := range targets {
		for _, kind := range []string{"pod", "node", "sidecar"} {
			if ref := ParseRef(*target); ref.IsKind(kind) && ref.Group == "" && ref.Name != "" {
				*target = kind + "/" + ref.Name
			}
		}
	}
}

// Limit is how long the step may take.
func (s Step) Limit() time.Duration {
	own := time.Duration(s.Sleep)
	if s.Wait != nil {
		own = LongestFor([]Observation{*s.Wait})
	}
	return cmp.Or(time.Duration(s.Timeout), own+2*time.Minute)
}

func (s Step) String() string {
	switch {
	case s.Apply != "":
		return "apply " + s.Apply
	case s.Patch != nil:
		return "patch " + s.Patch.Object
	case s.Delete != nil:
		return "delete " + s.Delete.Object
	case s.Wait != nil:
		return "wait for " + s.Wait.String()
	case s.Exec != nil:
		return fmt.Sprintf("exec in %s: %.80s", s.Exec.In, strings.Join(strings.Fields(strings.Join(s.Exec.Command, " ")), " "))
	case s.Fault != nil:
		return "fault: " + s.Fault.String()
	}
	return "sleep " + s.Sleep.String()
}

// Manifests returns what all steps apply.
func (s *Scenario) Manifests() []Manifest {
	var all []Manifest
	for _, step := range s.Steps {
		all = append(all, step.Manifests...)
	}
	return all
}

// Duration is a time such as 90s or 2m30s.
type Duration time.Duration

// UnmarshalText reads a positive duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a duration; write it like 30s or 2m30s", text)
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return time.Duration(d).String() }
