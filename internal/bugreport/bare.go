package bugreport

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// bareManifest is YAML that was pasted with no fence round it.
type bareManifest struct {
	line int
	text string
}

var (
	// bareYAML goes on for as long as a line is indented, or is a key or a separator.
	bareYAML = regexp.MustCompile(`(?m)^(?:---\n)?(?:apiVersion|kind):.*` +
		`(?:\n(?:[ \t]+\S.*|[a-z]\w*:(?: .*)?|- .*|---) *$)*`)
	// flattened is what is left of YAML that was copied from the rendered page.
	flattened = regexp.MustCompile(`(?m)^metadata: *\n\S`)
	// quotedYAML is a manifest in a blockquote, of which Markdown needs only the first line marked.
	quotedYAML = regexp.MustCompile(`(?m)^> *((?:apiVersion|kind):.*(?:\n>.*)*)`)
	quoteMark  = regexp.MustCompile(`(?m)^> ?`)
)

// fencedLines has the offset at which each line inside a fence starts, before any blockquote's mark.
func fencedLines(source []byte) map[int]bool {
	fenced := map[int]bool{}
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, _ bool) (ast.WalkStatus,
		error) {
		if block, ok := node.(*ast.FencedCodeBlock); ok {
			for _, line := range block.Lines().Sliced(0, block.Lines().Len()) {
				fenced[bytes.LastIndexByte(source[:line.Start], '\n')+1] = true
			}
		}
		return ast.WalkContinue, nil
	})
	return fenced
}

// unquoteManifests takes the blockquote off those that have no fence.
func unquoteManifests(source []byte) (rest []byte) {
	fenced, end := fencedLines(source), 0
	for _, at := range quotedYAML.FindAllSubmatchIndex(source, -1) {
		if !fenced[at[0]] {
			rest = append(append(rest, source[end:at[0]]...), quoteMark.ReplaceAll(source[at[2]:at[3]], nil)...)
			end = at[1]
		}
	}
	return append(rest, source[end:]...)
}

// takeBareManifests empties their lines, since Markdown would read them as lists and headings.
func takeBareManifests(source []byte) (rest []byte, found []bareManifest) {
	source = unquoteManifests(source)
	fenced := fencedLines(source)
	end, line := 0, 1
	for _, at := range bareYAML.FindAllIndex(source, -1) {
		manifest := string(source[at[0]:at[1]])
		if fenced[at[0]] || !isManifest(manifest) || flattened.MatchString(manifest) {
			continue
		}
		line += bytes.Count(source[end:at[0]], []byte("\n"))
		found = append(found, bareManifest{line, manifest})
		breaks := strings.Count(manifest, "\n")
		rest = append(append(rest, source[end:at[0]]...), strings.Repeat("\n", breaks)...)
		end, line = at[1], line+breaks
	}
	return append(rest, source[end:]...), found
}

// readBare reads those that start before a line, and so belong to the present section.
func (r *reader) readBare(before int) {
	for len(r.bare) > 0 && r.bare[0].line < before {
		r.readCode(r.bare[0].text, r.bare[0].line)
		r.bare = r.bare[1:]
	}
}
