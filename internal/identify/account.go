package identify

import "slices"

// account is how people tell of a bug when they quote no message of it. They name its topics in any order.
type account struct {
	symptom *pattern
	topics  []*pattern
	hint    string
}

// find returns where the symptom is told, if the text also has each topic.
func (a account) find() (symptom hit, told bool) {
	lacks := func(p *pattern) bool { return p == nil || len(p.hits) == 0 }
	if lacks(a.symptom) || slices.ContainsFunc(a.topics, lacks) {
		return hit{}, false
	}
	// A manifest or an event may have the same words, but tells of nothing.
	at := slices.IndexFunc(a.symptom.hits, func(h hit) bool { return h.inProse })
	if at < 0 {
		return hit{}, false
	}
	return a.symptom.hits[at], true
}

func (a account) isTold() bool {
	_, told := a.find()
	return told
}

// weighAccount gives at most Possible, since the same words may be put together to say something else.
func (c candidate) weighAccount(a account, symptom hit, ofRelease reason) Match {
	w := weighing{anchor: symptom, subject: symptom.Object}
	w.Match = Match{
		Scenario: c.Scenario, Evidence: []Evidence{symptom.Evidence}, Generic: true, Hints: []string{a.hint},
		post: symptom.post, length: symptom.length, described: true,
	}
	for _, topic := range a.topics {
		w.length += topic.hits[0].length
	}
	w.reasons = []reason{{Possible, true, "the text describes it, and quotes no message of it"}}
	w.weighFacts(c)
	return w.finish(ofRelease)
}
