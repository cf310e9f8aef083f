package redact

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// LearnSetting takes what --var says before any scenario is loaded. A value may be a list, as a bisect takes it.
func (r *Redactor) LearnSetting(name, value string) {
	for item := range strings.SplitSeq(value, ",") {
		if r.learnCredentials(item); namesSecret(name) {
			r.Learn(strings.TrimSpace(item))
		}
	}
}

// learnVar takes a variable of the command line, if its name or a secret that r knows says that it is one.
func (r *Redactor) learnVar(name, value string) {
	if strings.Contains(value, standIn) {
		return
	}
	if !namesSecret(name) && !r.holds(value) {
		r.learnCredentials(value)
		return
	}
	r.Learn(value)
	r.change(func(r *Redactor) {
		if !slices.Contains(r.settings[name], value) {
			r.settings[name] = append(r.settings[name], value)
		}
	})
}

// Vars returns the variables with their secrets hidden. Where a command has several values of one, as a bisect has,
// the later ones are numbered.
func (r *Redactor) Vars(vars map[string]string) map[string]string {
	hidden := maps.Clone(vars)
	for name, value := range vars {
		if at := slices.Index(r.settingsNow()[name], value); at >= 0 {
			hidden[name] = numbered(at)
		} else {
			hidden[name] = masked(value, append(credentialsIn(value), r.find(value, true)...))
		}
	}
	return hidden
}

func numbered(at int) string {
	if at == 0 {
		return Mask
	}
	return fmt.Sprint(Mask, at+1)
}

func (r *Redactor) settingsNow() map[string][]string {
	r = r.Widest()
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.settings)
}

// hideSettings hides a variable where a label has it, however short or common its value is.
func (r *Redactor) hideSettings(text string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	for name, values := range r.settingsNow() {
		for at, value := range values {
			for _, end := range []string{" ", "]", ":", "\n"} {
				text = strings.ReplaceAll(text, " "+name+"="+value+end, " "+name+"="+numbered(at)+end)
			}
		}
	}
	return text
}

// SecretVars names the variables of the command line that hold a secret.
func SecretVars(s *scenario.Scenario) (names []string) {
	r := New()
	r.LearnScenario(s)
	for name, hidden := range r.Vars(s.Overrides()) {
		if hidden != s.Overrides()[name] {
			names = append(names, name)
		}
	}
	return names
}
