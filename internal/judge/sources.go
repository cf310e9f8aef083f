package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// sources follows how well the recorder is listening to what one observation needs.
type sources struct {
	need scenario.Need
	run  *runState

	// probe is the need's name, if it is for one.
	probe string

	listening bool
	// groups has the API groups whose kinds the need could mean.
	groups []string
	// gaps has those that are open.
	gaps []timeline.Gap
	// triggered follows the run's. undated is set while a gap is open that was so when the trigger began.
	triggered, undated bool
}

func newSources(run *runState, need scenario.Need) sources {
	s := sources{need: need, run: run, listening: need.Source == scenario.StepEnds || need.Source == scenario.Requests}
	if need.Source == scenario.Probes {
		s.probe = need.ProbeName()
	}
	return s
}

func (s *sources) observe(e *timeline.Entry) {
	switch {
	case e.Listen != nil && s.reads(e.Listen.Source):
		s.listening = s.listening || s.coveredBy(*e.Listen)
		if source := e.Listen.Source; source.APIVersion != "" &&
			!slices.Contains(s.groups, scenario.GroupOf(source.APIVersion)) {
			s.groups = append(s.groups, scenario.GroupOf(source.APIVersion))
		}
	case e.Gap != nil && s.reads(e.Gap.Source) && !e.Gap.Closed:
		s.gaps = append(s.gaps, *e.Gap)
	case e.Gap != nil:
		at := slices.IndexFunc(s.gaps, func(open timeline.Gap) bool { return open.Source == e.Gap.Source })
		if at >= 0 && e.Gap.Closed {
			s.gaps = slices.Delete(s.gaps, at, at+1)
		}
	}
	s.undated = len(s.gaps) > 0 && s.probe == "" && (s.undated || s.triggered != s.run.triggered)
	s.triggered = s.run.triggered
}

func (s *sources) namespace() string { return cmp.Or(s.need.Namespace, s.run.namespace) }

// reads says whether a source could have something for the need.
func (s *sources) reads(source timeline.Source) bool {
	occurrences := source.Kind == "Event" && !source.EventObjects
	switch s.need.Source {
	case scenario.Events:
		return occurrences
	case scenario.Objects:
		return !occurrences && s.need.Ref.Means(source.APIVersion, source.Kind) &&
			s.run.inScope(s.need.Namespace, source.Namespace)
	case scenario.PodLogs, scenario.NodeJournal:
		return source.Node != "" && exactly(s.need.Machine, source.Node) == same
	case scenario.SidecarLog:
		return source.Log == s.need.Machine
	case scenario.SidecarJournal:
		return source.Journal == s.need.Machine
	case scenario.Probes:
		return source.Probe == s.probe
	case scenario.StepWarnings:
		return source.Warnings
	default:
		return false
	}
}

// coveredBy says whether all that the need asks of a source that it reads is recorded.
func (s *sources) coveredBy(l timeline.Listen) bool {
	has := func(namespace string) bool { return slices.Contains(l.Namespaces, namespace) }
	switch s.need.Source {
	case scenario.Events:
		if s.need.Ref.ClusterWide() {
			return len(l.Namespaces) == 0 || has("default")
		}
		return len(l.Namespaces) == 0 || has(s.namespace())
	case scenario.Objects:
		return (len(l.Namespaces) == 0 || has(s.namespace())) && (!l.Trimmed || !s.need.ManagedFields)
	case scenario.PodLogs:
		return has("*") || has(s.namespace())
	case scenario.NodeJournal:
		return l.Journal
	default:
		return true
	}
}

// lack names what the recording does not hold at all, or is empty.
func (s *sources) lack() string {
	switch {
	case len(s.groups) > 1:
		return fmt.Sprintf("a kind %s apart from the other of that name (write it with its group: %s)",
			s.need.Ref.Kind, strings.Join(s.groups, " or "))
	case s.listening:
		return ""
	case s.need.ManagedFields:
		return "managedFields"
	}
	switch s.need.Source {
	case scenario.Events:
		return strings.TrimSuffix("events in "+s.need.Namespace, " in ")
	case scenario.Objects:
		return strings.TrimSuffix(fmt.Sprintf("the kind %s in %s", s.need.Ref.KindName(), s.need.Namespace), " in ")
	case scenario.NodeJournal, scenario.SidecarJournal:
		return "a journal"
	case scenario.Probes:
		return s.probe
	case scenario.StepWarnings:
		return "API warnings"
	default:
		return "a container's log"
	}
}

// doubt says why the present is not known, or is empty.
func (s *sources) doubt() string {
	switch {
	case len(s.gaps) > 0 && s.probe != "":
		return fmt.Sprintf("there is a gap in %s: %s", s.gaps[0].Source, s.gaps[0].Reason)
	case len(s.gaps) > 0:
		return fmt.Sprintf("there is a gap in %s: the recorder lost sight of it", s.gaps[0].Source)
	case !s.listening || len(s.groups) > 1:
		return "the recording does not hold " + s.lack()
	}
	return ""
}
