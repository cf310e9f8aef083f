package catalogue

import (
	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/scenario"
)

// Listed is a scenario as `relapse list` shows it.
type Listed struct {
	Name       string                   `json:"name"`
	Fidelity   string                   `json:"fidelity"`
	Cases      []ListedCase             `json:"cases"`
	Summary    string                   `json:"summary,omitempty"`
	Tags       []string                 `json:"tags,omitempty"`
	References []string                 `json:"references,omitempty"`
	Affected   string                   `json:"affected,omitempty"`
	Measured   map[string]judge.Verdict `json:"measured,omitempty"`
}

// ListedCase is one of its cases.
type ListedCase struct {
	Name       string `json:"name,omitempty"`
	Kubernetes string `json:"kubernetes"`
	Expect     string `json:"expect"`
}

// List says of each scenario what is known.
func List(scenarios []*scenario.Scenario) (listed []Listed) {
	for _, s := range scenarios {
		item := Listed{
			Name: s.Name, Fidelity: s.Fidelity, Summary: s.Summary, Tags: s.Tags, References: s.References,
			Cases: []ListedCase{}, Affected: Affected(s), Measured: MeasurementOf(s).Verdicts,
		}
		for _, c := range s.Cases {
			item.Cases = append(item.Cases, ListedCase{c.Name, c.Kubernetes, c.Expect})
		}
		listed = append(listed, item)
	}
	return listed
}

// ListedUpgrade is an Upgrade by the names of its scenarios.
type ListedUpgrade struct {
	From    string   `json:"from"`
	To      string   `json:"to"`
	Fixes   []string `json:"fixes"`
	Brings  []string `json:"brings"`
	Stays   []string `json:"stays"`
	Unknown []string `json:"unknown"`
	Between []string `json:"between"`
}

// Listed names the scenarios.
func (u Upgrade) Listed() ListedUpgrade {
	listed := ListedUpgrade{
		From: u.From.String(), To: u.To.String(), Fixes: scenarioNames(u.Fixes), Brings: scenarioNames(u.Brings),
		Stays: scenarioNames(u.Stays), Unknown: scenarioNames(u.Unknown), Between: []string{},
	}
	for _, passing := range u.Between {
		listed.Between = append(listed.Between, passing.Scenario.Name)
	}
	return listed
}

func scenarioNames(scenarios []*scenario.Scenario) []string {
	names := []string{}
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	return names
}
