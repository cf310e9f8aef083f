package record

import (
	"cmp"
	"slices"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

// wanted is a kind to watch, in one namespace or in all.
type wanted struct {
	ref       scenario.Ref
	namespace string
	// observed is set if a signature or a wait reads it.
	observed bool
}

type watchKey struct {
	resource  kube.Resource
	namespace string
}

// needs is what a run listens to: what its lines read, and what an edited line is likely to.
type needs struct {
	kinds   []wanted
	journal bool
	// logs lists the namespaces whose pods' logs are recorded.
	logs []string
}

func needsOf(s *scenario.Scenario, own string) needs {
	var n needs
	want := func(ref, namespace string, observed bool) {
		parsed := scenario.ParseRef(ref)
		parsed.Name = ""
		if kind := (wanted{parsed, namespace, observed}); !slices.Contains(n.kinds, kind) {
			n.kinds = append(n.kinds, kind)
		}
	}
	want("pod", own, true)
	if s.Shares() {
		want("event", own, true)
	} else {
		want("event", "", true)
		want("node", "", true)
		n.journal, n.logs = true, []string{own}
	}
	for _, m := range s.Manifests() {
		if m.Kind != "Event" && !scenario.KeepsNamespace(m.Namespace) {
			want(m.Kind, own, false)
		}
	}
	for _, o := range s.Observations() {
		switch o = scenario.Filled(o, scenario.Vars{"namespace": own}); {
		case o.Pod != nil:
			want("pod", cmp.Or(o.Pod.Namespace, own), true)
		case o.Object != nil:
			want(o.Object.Ref, cmp.Or(o.Object.Namespace, own), true)
		case o.Log != nil && o.Log.Pod != "":
			n.logs = append(n.logs, cmp.Or(o.Log.Namespace, own))
		}
	}
	slices.Sort(n.logs)
	n.logs = slices.Compact(n.logs)
	return n
}
