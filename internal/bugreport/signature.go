package bugreport

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/behaviour"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/scenario"
)

// ErrNotShown says that a run showed nothing that the report quotes.
var ErrNotShown = errors.New("nothing that the report quotes was seen")

// finding is a quote of the report as the lines of the signatures.
type finding struct {
	observation, witness scenario.Observation
	comment, trigger     string
	silence              time.Duration
	crashes              bool
}

var (
	logLine   = regexp.MustCompile(`[IWEF]\d{4} \d\d:\d\d:\d\d\S*\s+\d+ \S+\.go:\d+\] `)
	complaint = regexp.MustCompile(`(?i)error|fail|invalid|panic|forbidden|cannot|can't|unable|warning|denied|not found|unknown|refused|must |exceeded|(?:not|n't) match|required value`)
	// rowStart is what kubectl prints before an event's message.
	rowStart = regexp.MustCompile(`^.*?\b(?:Warning|Normal)\s+[A-Z]\w+\s+` +
		`(?:.*?\s{2,}(?:[a-z-]+(?:, \S+)?|\w+/\S+)\s{2,}|\d\w*[smhd] (?:\(x\d+ over \w+\) )?[a-z-]+(?:, \S+)? )?`)
	// takenOut stands where the reporter has taken out a name.
	takenOut = regexp.MustCompile(`<[\pL][\pL :_-]{0,40}>`)
	// token is a word, or else a name, a number or a path, which differs between runs.
	token = regexp.MustCompile(`[\pL\pN_]+(?:[./-][\pL\pN_]+)*`)
	// fromReporter is what a report's cluster and a run's do not share: names with digits, and the names of files.
	fromReporter = regexp.MustCompile(`\d|\.(?:ya?ml|json)$|^(?:STDIN|default)$`)
	// ofSetup are the errors of a draft that lacks something, which a report may well quote too.
	ofSetup = regexp.MustCompile(`(?i)ErrImage|ImagePull|pull image|ensure CRDs are installed|doesn't have a resource type`)
)

// wordsOf returns the words of a text that another run would print too.
func wordsOf(text string) []string {
	const most = 400
	return slices.DeleteFunc(token.FindAllString(text, most), fromReporter.MatchString)
}

// message is a quote without the prefix of a log line or an event's row, and with a number for each placeholder.
func (q Quote) message() string {
	text := takenOut.ReplaceAllString(q.Text, "0")
	if at := logLine.FindStringIndex(text); at != nil {
		return text[at[1]:]
	}
	return rowStart.ReplaceAllString(text, "")
}

// shared returns the longest sequence of words that both have in the same order.
func shared(a, b []string) (words []string) {
	lengths := make([][]int, len(a)+1)
	for i := len(a); i >= 0; i-- {
		lengths[i] = make([]int, len(b)+1)
		for j := len(b) - 1; j >= 0 && i < len(a); j-- {
			lengths[i][j] = max(lengths[i+1][j], lengths[i][j+1])
			if a[i] == b[j] {
				lengths[i][j] = lengths[i+1][j+1] + 1
			}
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			words = append(words, a[i])
			i, j = i+1, j+1
		case lengths[i+1][j] >= lengths[i][j+1]:
			i++
		default:
			j++
		}
	}
	return words
}

// patternOf matches text, by those of its words. Words that are neighbours there must stay so.
func patternOf(words []string, text string) string {
	var pattern strings.Builder
	end, skipped := 0, false
	for _, at := range token.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		if len(words) == 0 || word != words[0] {
			skipped = true
			continue
		}
		switch {
		case end == 0:
		case skipped:
			pattern.WriteString(".*")
		case strings.ContainsAny(text[end:at[0]], "\t") || strings.Contains(text[end:at[0]], "  "):
			pattern.WriteString(`\W+`)
		default:
			pattern.WriteString(regexp.QuoteMeta(text[end:at[0]]))
		}
		pattern.WriteString(regexp.QuoteMeta(word))
		words, end, skipped = words[1:], at[1], false
	}
	return pattern.String()
}

// sighting is a line that a run showed, with its words.
type sighting struct {
	behaviour.Sighting
	words []string
}

func sightingsOf(run *behaviour.Behaviour) (all []sighting) {
	for _, s := range run.Sightings {
		if !ofSetup.MatchString(s.Text) {
			all = append(all, sighting{s, wordsOf(s.Text)})
		}
	}
	return all
}

// Learn takes, of the report's quotes that the probe showed on the reported release, the most telling for the
// signature. It says whether the other release showed it too.
func (r *Recipe) Learn(good, bad *behaviour.Behaviour) (inBoth bool, err error) {
	reported, other := sightingsOf(bad), sightingsOf(good)
	best := 0
	for _, quote := range r.Quotes {
		quoted := wordsOf(quote.message())
		for _, s := range reported {
			isError := s.Complains && complaint.MatchString(quote.Text) && len(quoted) >= 4
			isOutput := s.Step != "" && slices.Contains(r.Actions, quote.After) && r.stepName(quote.After) == s.Step
			if !isError && !isOutput {
				continue
			}
			words := shared(quoted, s.words)
			if len(words) == 0 || len(words)*5 < len(quoted)*4 {
				continue
			}
			pattern := patternOf(words, s.Text)
			also := shows(other, s, pattern)
			// Ordinary output is a sign of the bug only if the other release does not print it.
			if also && !isError {
				continue
			}
			score := len(words)
			if !also {
				score += 1000
			}
			if score > best {
				best, inBoth, r.finding = score, also, r.findingOf(quote, s, pattern)
			}
		}
	}
	if best > 0 {
		return inBoth, nil
	}
	// A report may tell of a panic without quoting it. No sound release has one, so any is taken.
	at := slices.IndexFunc(reported, func(s sighting) bool { return strings.HasPrefix(s.Text, "panic: ") })
	if r.panicLine() == 0 || at < 0 {
		return false, fmt.Errorf("%w on the reported release within %s; write the signatures, or add the steps that "+
			"the report gives in words", ErrNotShown, r.watch)
	}
	pattern := patternOf(reported[at].words, reported[at].Text)
	r.finding = r.findingOf(Quote{Line: r.panicLine()}, reported[at], pattern)
	return shows(other, reported[at], pattern), nil
}

// shows says whether a run has a line of the same source as s that matches.
func shows(run []sighting, s sighting, pattern string) bool {
	compiled := regexp.MustCompile(pattern) // it is made of quoted words
	return slices.ContainsFunc(run, func(o sighting) bool { return o.Source == s.Source && compiled.MatchString(o.Text) })
}

// panicLine is where the report tells of a panic, or 0.
func (r *Recipe) panicLine() int {
	for _, quote := range r.Quotes {
		if strings.Contains(strings.ToLower(quote.Text), "panic") {
			return quote.Line
		}
	}
	return 0
}

// ends returns the names of the first and the last kubectl step.
func (r *Recipe) ends() (first, last string) {
	for _, action := range r.Actions {
		if action.Kubectl != nil {
			if last = r.stepName(action); first == "" {
				first = last
			}
		}
	}
	return first, last
}

func (r *Recipe) findingOf(quote Quote, s sighting, pattern string) *finding {
	first, last := r.ends()
	f := &finding{
		comment:     fmt.Sprintf("Line %d of the report, as the reported release printed it.", quote.Line),
		observation: s.Matching(pattern),
		witness:     probe.Succeeded(last), trigger: first, silence: r.watch,
	}
	f.crashes = s.Step == "" && r.panicLine() > 0 && strings.Contains(strings.ToLower(s.Text), "panic")
	if s.Step != "" {
		f.witness, f.trigger, f.silence = probe.Succeeded(s.Step), s.Step, time.Second
	}
	return f
}

// guess is the signature before any run: the longest error that the report quotes.
func (r *Recipe) guess() *finding {
	first, last := r.ends()
	f := &finding{
		comment:     "The report quotes no error. Write what it describes.",
		observation: behaviour.Source{Kind: scenario.Events}.Matching("the words of the report"),
		// Until both are written, the draft must not call any release fixed.
		witness: scenario.Observation{Event: &scenario.EventMatch{Message: "the words of a sound release"}},
		trigger: first, silence: r.watch,
	}
	best := 3
	for _, quote := range r.Quotes {
		words, step := wordsOf(quote.message()), last
		score := len(words)
		if slices.Contains(r.Actions, quote.After) {
			step, score = r.stepName(quote.After), score+1000
		}
		if !complaint.MatchString(quote.Text) || len(words) < 4 || score <= best || !quote.Code {
			continue
		}
		best, f.witness = score, probe.Succeeded(last)
		pattern := patternOf(words, quote.message())
		f.comment = fmt.Sprintf("Line %d of the report. No run has shown it yet.", quote.Line)
		f.observation = scenario.Observation{AnyOf: []scenario.Observation{
			{Step: &scenario.StepMatch{Name: step, Output: pattern}}, {Event: &scenario.EventMatch{Message: pattern}},
		}}
	}
	return f
}
