package identify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Confidence says how sure a match is.
type Confidence int

// From the least sure to the most.
const (
	Unlikely Confidence = iota
	Possible
	Likely
)

func (c Confidence) String() string { return [...]string{"unlikely", "possible", "likely"}[c] }

// Match is a scenario that the input looks like.
type Match struct {
	Scenario   *scenario.Scenario
	Confidence Confidence
	// Why has the reasons, those that lower the confidence most first.
	Why []string
	// Evidence has the lines that matched a phrase, and Facts those that showed a fact.
	Evidence, Facts []Evidence
	// Generic is set if other bugs print all of the evidence too; Hints then say what would tell.
	Generic bool
	Hints   []string
	// Check is the scenario's command that would settle it, if it has one.
	Check string

	// support counts what speaks for it; length is that of all the text matched.
	support, length int
	// own counts the lines of Evidence that no other bug has.
	own int
	// inTitle counts the parts of its description that the title has.
	inTitle int
	// post is that of its first line. A thread is about what its earlier posts show.
	post      int
	supported bool
	// described is set if Evidence is a person's words, and no message.
	described bool
}

// reason is one thing that was weighed, with the highest confidence that it allows.
type reason struct {
	allows   Confidence
	supports bool
	text     string
}

func better(a, b Match) int {
	return cmp.Or(cmp.Compare(b.Confidence, a.Confidence), b.support+b.own-a.support-a.own, b.own-a.own,
		b.inTitle-a.inTitle, a.post-b.post, b.length-a.length)
}

func countOwnLines(matches []Match) {
	bugs := map[Source]int{}
	for _, m := range matches {
		for _, e := range m.Evidence {
			if !m.described {
				bugs[Source{File: e.File, Line: e.Line}]++
			}
		}
	}
	for i, m := range matches {
		for _, e := range m.Evidence {
			if !m.described && bugs[Source{File: e.File, Line: e.Line}] == 1 {
				matches[i].own++
			}
		}
	}
}

func (s *Search) rank() []Match {
	var matches []Match
	for _, c := range s.candidates {
		m, found := s.best(c)
		// Any large dump has a few common errors. One that is ruled out, or that nothing speaks for, is only noise.
		noise := s.sawDump && m.Generic && (m.Confidence == Unlikely || !m.supported)
		if found && !noise {
			matches = append(matches, m)
		}
	}
	if !s.sawDump && !slices.ContainsFunc(matches, func(m Match) bool { return m.Confidence > Unlikely }) {
		matches = append(matches, s.guesses(matches)...)
	}
	countOwnLines(matches)
	slices.SortStableFunc(matches, better)
	return matches
}

// maxWeighed limits the hits of a phrase that are weighed, since each is compared with all those of the facts.
const maxWeighed = 1000

// best weighs each place where a phrase matched on its own, so that no match is made of lines about different pods.
func (s *Search) best(c candidate) (best Match, found bool) {
	ofRelease := map[bool]reason{false: s.weighRelease(c.Scenario, false), true: s.weighRelease(c.Scenario, true)}
	for _, p := range c.phrases {
		s.tired = s.tired || len(p.message.hits) > maxWeighed
		for _, h := range p.message.hits[:min(len(p.message.hits), maxWeighed)] {
			if m, ok := c.weigh(p, h, ofRelease[h.aboutFix]); ok && (!found || better(m, best) < 0) {
				best, found = m, true
			}
		}
	}
	if found {
		return best, true
	}
	for _, d := range c.descriptions {
		if symptom, told := d.find(); told {
			if m := c.weighAccount(d, symptom, ofRelease[false]); !found || better(m, best) < 0 {
				best, found = m, true
			}
		}
	}
	if at, d, cited := c.cited(); cited && !found {
		// People also cite a bug to tell theirs from it.
		return c.weighWords(d, at, reason{Possible, false, "the text quotes no message of it"}, ofRelease[false]), true
	}
	return best, found
}

// weighing gathers what belongs with one hit of a phrase.
type weighing struct {
	Match
	anchor hit
	// subject is the anchor's object, or else that of the first line that joined it.
	subject Object
	reasons []reason
}

func (w *weighing) give(allows Confidence, supports bool, text string) {
	w.reasons = append(w.reasons, reason{allows, supports, text})
}

func (c candidate) weigh(first phrase, anchor hit, ofRelease reason) (Match, bool) {
	w := weighing{anchor: anchor, subject: anchor.Object}
	w.Match = Match{Scenario: c.Scenario, Generic: true, post: anchor.post}
	if !w.addPhrase(first, []hit{anchor}) {
		return Match{}, false
	}
	for _, p := range c.phrases {
		if p.message != first.message || p.with != first.with {
			foreign := func(h hit) bool { return h.contradicts(p.From) || h.bearingOn(&anchor) == none }
			w.addPhrase(p, slices.DeleteFunc(w.related(p.message, false), foreign))
		}
	}
	w.weighWriter(first)
	w.weighFacts(c)
	if slices.ContainsFunc(c.descriptions, account.isTold) {
		w.support += toldSupport // it settles the order of the bugs that share a message
	}
	switch {
	case !w.Generic:
		w.Hints = nil
		w.give(Likely, true, "the message is typical of this bug")
	case len(c.needs) == 0:
		w.give(Possible, false, "other failures print the same message")
	}
	return w.finish(ofRelease), true
}

func (w *weighing) weighFacts(c candidate) {
	for _, f := range c.needs {
		w.weighNeed(f)
	}
	for _, f := range c.against {
		w.weighObjection(f)
	}
	if at, _, cited := c.cited(); cited {
		w.give(Likely, true, fmt.Sprintf("the text cites an upstream thread of it (%s:%d)", at.File, at.Line))
	}
}

// weighNeed takes a fact from any post, since replies often add what a report lacks.
func (w *weighing) weighNeed(f fact) {
	if hits := w.related(f.match, f.Anywhere); len(hits) > 0 {
		w.addFact(f, hits[0], reason{Likely, true, f.Fact.Fact})
		return
	}
	bears := func(h hit) bool { return w.belongs(&h) && h.bearingOn(&w.anchor) == direct }
	if h, denied := firstHit(f.match.denials, bears); denied {
		w.addFact(f, h, reason{Unlikely, false, "the text denies that " + f.Fact.Fact})
		return
	}
	w.give(Possible, false, "nothing shows that "+f.Fact.Fact)
}

// weighObjection lets a fact rule the bug out only if it is told of the same failure.
func (w *weighing) weighObjection(f fact) {
	hits := w.related(f.match, f.Anywhere)
	if len(hits) == 0 {
		return
	}
	h := slices.MaxFunc(hits, func(a, b hit) int { return cmp.Compare(a.bearingOn(&w.anchor), b.bearingOn(&w.anchor)) })
	switch h.bearingOn(&w.anchor) {
	case direct:
		w.addFact(f, h, reason{Unlikely, false, "against it: " + f.Fact.Fact})
	case loose:
		w.addFact(f, h, reason{Possible, false, "against it, if that is the same failure: " + f.Fact.Fact})
	case none:
	}
}

// related returns the hits of an expression that are about the same thing as the anchor.
func (w *weighing) related(p *pattern, anywhere bool) (hits []hit) {
	const enough = 8
	for i := 0; p != nil && i < len(p.hits) && len(hits) < enough; i++ {
		if anywhere || w.belongs(&p.hits[i]) {
			hits = append(hits, p.hits[i])
		}
	}
	return hits
}

func (w *weighing) belongs(h *hit) bool {
	if h.Object.Name != "" && w.subject.Name != "" {
		return h.Object.sameAs(w.subject)
	}
	distance := max(h.Line-w.anchor.Line, w.anchor.Line-h.Line)
	return h.pasted && w.anchor.pasted || h.File == w.anchor.File && distance <= nearLines
}

func (h hit) contradicts(program string) bool {
	return program != "" && h.writer != "" && h.writer != program
}

func (w *weighing) addPhrase(p phrase, hits []hit) bool {
	if len(hits) == 0 {
		return false
	}
	if p.with != nil {
		with := w.related(p.with, false)
		if len(with) == 0 {
			return false
		}
		w.subject = cmp.Or(w.subject, with[0].Object)
	}
	h := hits[0]
	w.subject = cmp.Or(w.subject, h.Object)
	w.length += h.length
	if !slices.ContainsFunc(w.Evidence, func(e Evidence) bool { return e.Text == h.Text }) {
		w.Evidence = append(w.Evidence, h.Evidence)
	}
	if !p.Generic {
		w.Generic = false
		w.support++
	} else if !slices.Contains(w.Hints, p.Hint) {
		w.Hints = append(w.Hints, p.Hint)
	}
	return true
}

func (w *weighing) addFact(f fact, h hit, r reason) {
	if !f.Anywhere {
		w.subject = cmp.Or(w.subject, h.Object)
	}
	r.text += fmt.Sprintf(" (%s:%d)", h.File, h.Line)
	w.reasons = append(w.reasons, r)
	w.Facts = append(w.Facts, h.Evidence)
}

func (w *weighing) weighWriter(p phrase) {
	h := w.anchor
	switch {
	case p.From == "":
	case h.contradicts(p.From):
		text := fmt.Sprintf("%s wrote the line, and with this bug %s does", programName(h.writer), programName(p.From))
		w.give(Unlikely, false, text)
	case h.writer == p.From || slices.Contains(h.signs, p.From):
		w.give(Likely, true, programName(p.From)+" wrote the line")
	case w.Generic:
		w.give(Possible, false, "nothing shows that "+programName(p.From)+" wrote the line")
	}
}

func programName(writer string) string {
	switch writer {
	case anyPod:
		return "a pod's own program"
	case "apiserver":
		return "the API server"
	case "etcd", "kube-proxy":
		return writer
	}
	return "the " + strings.ReplaceAll(writer, "-", " ")
}

func (w *weighing) finish(ofRelease reason) Match {
	// The release is the same for every line, so it is no sign that this one matters.
	w.supported = slices.ContainsFunc(w.reasons, func(r reason) bool { return r.supports })
	w.reasons = append(w.reasons, ofRelease)
	slices.SortStableFunc(w.reasons, func(a, b reason) int { return cmp.Compare(a.allows, b.allows) })
	w.Confidence = w.reasons[0].allows
	for _, r := range w.reasons {
		w.Why = append(w.Why, r.text)
		if r.supports {
			w.support++
		}
	}
	w.Check = w.Scenario.Identify.Check
	if w.subject.Kind == "pod" {
		// The names come from the input, and the command will be pasted into a shell.
		name := shellescape.Quote(w.subject.Name)
		namespace := shellescape.Quote(cmp.Or(w.subject.Namespace, "NAMESPACE"))
		w.Check = strings.NewReplacer("POD", name, "NAMESPACE", namespace).Replace(w.Check)
	}
	return w.Match
}
