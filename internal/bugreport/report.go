// Package bugreport drafts a scenario from the Markdown of a bug report.
//
// A report's commands are parsed, and never run. Its kubectl lines become steps, which run on a node.
package bugreport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/plaintext"
	"github.com/relapse-project/relapse/internal/release"
)

// MaxBytes limits a report. GitHub's own limit is 65,536 characters.
const MaxBytes = 256 << 10

// Report is what could be read from a bug report.
type Report struct {
	Title string
	// Releases are those that it was seen on, the best stated first.
	Releases []release.Version
	Files    []*File
	Actions  []*Action
	Quotes   []Quote
	LeftOut  []Note
}

// File is a block of manifests.
type File struct {
	// Name is relapse's own. calledBy is the report's, if it gives one.
	Name, calledBy string
	Line           int
	Text           string
	// shown is set for the output of a command, used for one that a command names, and aside as for an Action.
	shown, used, aside bool
}

// Action is a kubectl command, or a pause.
type Action struct {
	Line    int
	Kubectl []string
	Sleep   time.Duration
	// aside is set for one outside the section that says how to reproduce the bug.
	aside bool
	// inputs has, by its place in Kubectl, each file of manifests that it reads.
	inputs map[int]*File
}

// Quote is a line of output that the report shows.
type Quote struct {
	Line int
	Text string
	// After is the command that printed it, if the report says.
	After *Action
	// Code is set unless it is a line of prose, which may or may not be output.
	Code bool
}

// Note says what could not be carried over.
type Note struct {
	Line int
	Text string
}

// ReadFile reads a report in UTF-8, or in UTF-16 with a byte order mark.
func ReadFile(path string) (*Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the report: %w", err)
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(plaintext.NewReader(file), MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the report: %w", err)
	case len(source) > MaxBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB; keep the description, and leave out long logs", path, MaxBytes>>10)
	}
	return Parse(bytes.ToValidUTF8(source, []byte("\ufffd"))), nil
}

var (
	// wrappers would make Markdown take the fences inside them for HTML.
	wrappers = regexp.MustCompile(`(?i)</?details[^>\n]*>|<summary>[^\n]*</summary>`)
	preTags  = regexp.MustCompile(`(?im)^[ \t]*(?:<pre>(?:<code>)?|(?:</code>)?</pre>)[ \t]*$`)

	expectation = regexp.MustCompile(`(?i)expect`)
	recipe      = regexp.MustCompile(`(?i)reproduc|steps|repro\b`)
	// The rest of a report template is about workarounds and the environment.
	appendix = regexp.MustCompile(`(?i)anything else|workaround|environment|version|additional|cloud provider|install tools`)
	fileName = regexp.MustCompile(`[\w./-]+\.(?:ya?ml|json)\b`)
	// sentence tells prose that starts with kubectl from a command.
	sentence   = regexp.MustCompile(`^[^'"]* (?:the|with|and|then|to) `)
	applyAgain = regexp.MustCompile(`(?i)\bapply\b.{0,60}\b(?:twice|again|two times)\b|\bre-?apply\b`)
)

// reader holds what a walk through the document has seen so far.
type reader struct {
	Report
	source []byte
	// bare has those that the walk has not passed yet.
	bare []bareManifest
	// twice is set if the recipe says in words to apply again.
	twice bool
	// section is the last heading, and lastName the last file that the prose named.
	section, lastName string
	vars              map[string]string
	// last is the command whose output may follow, and printed says how the output is to be taken.
	last    *Action
	printed printed
}

// Parse reads a report's Markdown.
func Parse(source []byte) *Report {
	source = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(source)))
	source = preTags.ReplaceAll(wrappers.ReplaceAll(source, nil), []byte("```"))
	r := &reader{vars: map[string]string{}}
	r.Releases, _ = identify.Releases(source)
	r.source, r.bare = takeBareManifests(source)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(r.source)), r.visit) // visit returns no error
	r.readBare(math.MaxInt)
	r.bindFiles()
	r.order()
	slices.SortStableFunc(r.LeftOut, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	return &r.Report
}

func (r *reader) visit(node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
		return ast.WalkContinue, nil
	}
	content := string(node.Lines().Value(r.source))
	line := 1 + bytes.Count(r.source[:node.Lines().At(0).Start], []byte("\n"))
	r.readBare(line)
	switch node := node.(type) {
	case *ast.Heading:
		if node.Level == 1 && r.Title == "" {
			r.Title = strings.TrimSpace(content)
		} else {
			r.section = content
		}
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		r.readBlock(content, line)
		r.lastName = ""
	case *ast.Paragraph, *ast.TextBlock:
		r.readProse(node, content, line)
	}
	return ast.WalkContinue, nil
}

func (r *reader) readProse(node ast.Node, content string, line int) {
	if bold, ok := node.FirstChild().(*ast.Emphasis); ok && bold.Level == 2 && node.Parent().Kind() == ast.KindDocument {
		r.section, _, _ = strings.Cut(content, "\n") // older templates have no headings
	}
	r.twice = r.twice || recipe.MatchString(r.section) && applyAgain.MatchString(content)
	if names := fileName.FindAllString(content, -1); len(names) > 0 {
		r.lastName = names[len(names)-1]
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		first, isText := child.FirstChild().(*ast.Text)
		last, _ := child.LastChild().(*ast.Text)
		if child.Kind() != ast.KindCodeSpan || !isText || last == nil {
			continue
		}
		code := strings.ReplaceAll(string(r.source[first.Segment.Start:last.Segment.Stop]), "\n", " ")
		at := 1 + bytes.Count(r.source[:first.Segment.Start], []byte("\n"))
		// Prose also names commands, as in "`kubectl apply` fails". Only a whole one in the recipe is a step.
		if !kubectlLine.MatchString(code) {
			r.quote(code, at, nil)
		} else if recipe.MatchString(r.section) && len(strings.Fields(code)) > 2 {
			r.readBlock(code, at)
		}
	}
	for i, plain := range strings.Split(content, "\n") {
		switch {
		case kubectlLine.MatchString(plain) && recipe.MatchString(r.section) && !strings.Contains(plain, "`") && !sentence.MatchString(plain):
			r.readBlock(plain, line+i)
		case strings.HasPrefix(plain, "apiVersion:"):
			r.leaveOut(line+i, "a manifest outside a code block has lost its indentation; put it in a fence")
		case !strings.Contains(plain, "`") && !expectation.MatchString(r.section):
			r.Quotes = append(r.Quotes, Quote{Line: line + i, Text: plain})
		}
	}
}

func (r *reader) quote(text string, line int, after *Action) {
	if text = strings.TrimSpace(text); text != "" && !expectation.MatchString(r.section) {
		r.Quotes = append(r.Quotes, Quote{line, text, after, true})
	}
}

func (r *reader) leaveOut(line int, format string, args ...any) {
	r.LeftOut = append(r.LeftOut, Note{line, fmt.Sprintf(format, args...)})
}

// skips says whether the present section has neither the recipe nor the failure.
func (r *reader) skips() bool {
	return !recipe.MatchString(r.section) && (expectation.MatchString(r.section) || appendix.MatchString(r.section))
}
