package identify

import "slices"

const (
	// titleLines is how far down a thread's title may be, since a page has the project's name and labels before it.
	titleLines = 3
	// termLength is that of a term such as "static pod", without its spaces. Shorter words are in too many titles.
	termLength = 9
	// toldSupport is what a description counts for. It is more than a common message and its writer, which many reports
	// quote in passing.
	toldSupport = 3
)

// account is how people tell of a bug when they quote no message of it. They name its topics in any order.
type account struct {
	symptom *pattern
	topics  []*pattern
	hint    string
}

// mentions returns where a text names something, if only to deny it. "Do not fail for this" is about failing too.
func mentions(p *pattern) []hit {
	if p == nil {
		return nil
	}
	return slices.Concat(p.hits, p.denials)
}

func (h hit) isInTitle() bool { return h.inProse && h.Line <= titleLines }

func (a account) hasTopics() bool {
	return a.symptom != nil && !slices.ContainsFunc(a.topics, func(p *pattern) bool { return len(mentions(p)) == 0 })
}

// find returns where the symptom is told, if the text also has each topic.
func (a account) find() (symptom hit, told bool) {
	if !a.hasTopics() {
		return hit{}, false
	}
	// A manifest or an event may have the same words, but tells of nothing.
	return firstHit(a.symptom.hits, func(h hit) bool { return h.inProse })
}

func firstHit(hits []hit, fits func(hit) bool) (hit, bool) {
	if at := slices.IndexFunc(hits, fits); at >= 0 {
		return hits[at], true
	}
	return hit{}, false
}

func (a account) isTold() bool {
	_, told := a.find()
	return told
}

// isTouched says whether the text has any part of it.
func (a account) isTouched() bool {
	return slices.ContainsFunc(a.parts(), func(p *pattern) bool { return len(mentions(p)) > 0 })
}

func (a account) parts() []*pattern { return append([]*pattern{a.symptom}, a.topics...) }

// inTitle counts its parts that are at the top of the text, which says what the rest is about.
func (a account) inTitle() (count int) {
	for _, p := range a.parts() {
		if slices.ContainsFunc(mentions(p), hit.isInTitle) {
			count++
		}
	}
	return count
}

// findTitle returns the title, if it names the first topic and another, and the text has the rest. A symptom has more
// wordings than can be listed, and a thread with such a title complains of something.
func (a account) findTitle() (title hit, named bool) {
	if !a.hasTopics() || len(a.symptom.denials) > 0 || a.inTitle() < 2 {
		return hit{}, false
	}
	return firstHit(mentions(a.topics[0]), func(h hit) bool { return h.isInTitle() && h.length >= termLength })
}

// weighAccount gives at most Possible, since the same words may be put together to say something else.
func (c candidate) weighAccount(a account, symptom hit, ofRelease reason) Match {
	why := reason{Possible, true, "the text describes it, and quotes no message of it"}
	m := c.weighWords(a, symptom, why, ofRelease)
	m.support += toldSupport - 1 // the reason has counted once
	for _, topic := range a.topics {
		m.length += mentions(topic)[0].length
	}
	return m
}

// weighWords makes a match of a person's words.
func (c candidate) weighWords(a account, at hit, why, ofRelease reason) Match {
	w := weighing{anchor: at, subject: at.Object, reasons: []reason{why}}
	w.Match = Match{
		Scenario: c.Scenario, Evidence: []Evidence{at.Evidence}, Generic: true, Hints: []string{a.hint},
		post: at.post, length: at.length, described: true, inTitle: a.inTitle(),
	}
	w.weighFacts(c)
	return w.finish(ofRelease)
}

// guesses returns the bugs that only the title speaks for, leaving out those that have matched already.
func (s *Search) guesses(matched []Match) (guesses []Match) {
	why := reason{Possible, false, "the title names its topics, but nothing tells of its symptom"}
	for _, c := range s.candidates {
		if slices.ContainsFunc(matched, func(m Match) bool { return m.Scenario == c.Scenario }) {
			continue
		}
		for _, a := range c.descriptions {
			if title, named := a.findTitle(); named {
				guesses = append(guesses, c.weighWords(a, title, why, s.weighRelease(c.Scenario, false)))
				break
			}
		}
	}
	return slices.DeleteFunc(guesses, func(m Match) bool { return m.Confidence == Unlikely })
}
