package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/limit"
	"github.com/relapse-project/relapse/internal/plaintext"
	"github.com/relapse-project/relapse/internal/scenario/check"
)

// readText reads a file as UTF-8 with LF line ends, however an editor saved it.
func readText(files fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(files, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	} else if info.Size() > limit.FileBytes {
		return nil, errors.New(limit.TooLarge)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(plaintext.NewReader(from), limit.FileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > limit.FileBytes {
		return nil, errors.New(limit.TooLarge)
	}
	if bytes.IndexByte(content, '\r') >= 0 {
		content = withLF(string(content))
	}
	return content, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// withLF ends each line with LF. YAML gives all three line ends the same meaning.
func withLF(text string) []byte { return []byte(lineEnds.Replace(text)) }

var (
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)'`)
	helmAction    = regexp.MustCompile(
		`^[^"'#]*\{\{-? *(\.(Values|Release|Chart)|(include|if|range|with|template|toYaml) )`)
	jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
)

const helmAdvice = "this is a Helm template, not a manifest; name the folder that has its Chart.yaml, " +
	"in a `helm` step or to the command"

// asYAMLEscape rewrites the two escapes of JSON that the YAML library lacks: a slash, and a surrogate pair.
func asYAMLEscape(escape []byte) []byte {
	var char string
	if (escape[1] != '/' && len(escape) == 2) || json.Unmarshal([]byte(`"`+string(escape)+`"`), &char) != nil {
		return escape
	}
	return fmt.Appendf(nil, `\U%08x`, []rune(char)[0])
}

// parseDocuments returns the documents that are not empty, with aliases and merge keys resolved.
func parseDocuments(text []byte, p check.Problems) []*yaml.Node {
	if _, over := limit.Written(text); over != nil {
		p.Addf(over.Line, "%s", over.Message)
		return nil
	}
	if !checkCharacters(text, p) {
		return nil
	}
	written := text
	if bytes.IndexByte(text, '\\') >= 0 && json.Valid(text) {
		text = jsonEscape.ReplaceAllFunc(text, asYAMLEscape)
	}
	// All are measured before any is expanded.
	var documents []*yaml.Node
	var meter limit.Meter
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			reportSyntax(err, bytes.SplitN(written, []byte("\n"), limit.Values), p)
			return nil
		}
		if over := meter.Add(document.Content[0]); over != nil {
			p.Addf(over.Line, "%s", over.Message)
			return nil
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			documents = append(documents, root)
		}
	}
	for i, root := range documents {
		documents[i] = resolver{p}.resolve(root)
	}
	return documents
}

func isControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' || r == '\x7f' }

// checkCharacters reports the first line that has what YAML cannot hold.
func checkCharacters(text []byte, p check.Problems) bool {
	for _, rule := range []struct {
		fails   func(line []byte) bool
		message string
	}{
		{
			func(line []byte) bool { return !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 },
			"this is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8",
		},
		{
			func(line []byte) bool { return bytes.ContainsFunc(line, isControl) },
			"this line has a control character, as text from a terminal may; remove it",
		},
		{
			func(line []byte) bool { return bytes.HasPrefix(line, []byte("\u00a0")) },
			"this line is indented with no-break spaces, as text from a web page may be; replace them with plain ones",
		},
	} {
		number := 0
		for line := range bytes.Lines(text) {
			if number++; rule.fails(line) {
				p.Addf(number, "%s", rule.message)
				return false
			}
		}
	}
	return true
}

func reportSyntax(err error, lines [][]byte, p check.Problems) {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		match = []string{"", "", err.Error()}
	}
	line, _ := strconv.Atoi(match[1])
	line = max(line, 1)
	if anchor := unknownAnchor.FindStringSubmatch(match[2]); anchor != nil {
		at := slices.IndexFunc(lines, func(text []byte) bool { return bytes.Contains(text, []byte("*"+anchor[1])) })
		p.Addf(at+1, "no &%s comes before this; add that anchor, or quote a value that starts with *", anchor[1])
		return
	} else if strings.Contains(match[2], "exceeded max depth") {
		p.Addf(line, "the file is over the limit of %d levels; simplify it", limit.Depth)
		return
	}
	if at := slices.IndexFunc(lines, helmAction.Match); at >= 0 {
		p.Addf(at+1, helmAdvice)
		return
	}
	from := max(0, line-2)
	if at, value := findQuestionMark(err, lines, from); value != "" {
		p.Addf(at+1, "a ? ends a value inside { } or [ ]; put it in quotes, like %q", value)
		return
	}
	// The parser names the start of the block that it was in, which can be well before the tab.
	for i := from; i < len(lines); i++ {
		switch text := strings.TrimLeft(string(lines[i]), " "); {
		case strings.HasPrefix(text, "\t") && strings.Contains(match[2], "character"):
			p.Addf(i+1, "this line is indented with a tab; YAML takes only spaces")
		case strings.HasPrefix(text, "```"):
			p.Addf(i+1, "this line is a Markdown fence; remove it")
		case strings.HasPrefix(text, "\u00a0") || strings.Contains(text, ":\u00a0"):
			p.Addf(i+1, "this line has a no-break space, as text from a web page may; replace it with a plain one")
		default:
			continue
		}
		return
	}
	p.Addf(line, "%s; check the indentation from here on, and quote a value that has any of : # { } [ ] , * >",
		match[2])
}

var (
	quotedText       = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	withQuestionMark = regexp.MustCompile(`[^\s,\[\]{}]+\?[^\s,\[\]{}]*`)
)

// findQuestionMark returns the unquoted value, and the index of its line, without whose ? the parser gets further.
// The parser itself names only the line on which the braces open.
func findQuestionMark(problem error, lines [][]byte, from int) (at int, value string) {
	if !strings.Contains(problem.Error(), "did not find expected ','") {
		return 0, ""
	}
	const maxTries = 5
	for at, tries := from, 0; at < len(lines) && tries < maxTries; at++ {
		found := withQuestionMark.Find(quotedText.ReplaceAll(lines[at], nil))
		if found == nil {
			continue
		}
		tries++
		if failsWith(problem, lines, at+1) && !failsWith(problem, lines, at) {
			return at, string(found)
		}
	}
	return 0, ""
}

// failsWith says whether the parser still has that problem if no line from an index on has a ?.
func failsWith(problem error, lines [][]byte, mendedFrom int) bool {
	lines = slices.Clone(lines)
	for i := mendedFrom; i < len(lines); i++ {
		lines[i] = bytes.ReplaceAll(lines[i], []byte("?"), []byte("_"))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines, []byte("\n"))))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return err.Error() == problem.Error()
		}
	}
}

type resolver struct{ check.Problems }

// resolve copies a node that has been measured, with its aliases expanded.
func (r resolver) resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return r.resolve(node.Alias)
	}
	resolved := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	for _, child := range node.Content {
		resolved.Content = append(resolved.Content, r.resolve(child))
	}
	if node.Kind == yaml.MappingNode {
		r.mergeKeys(resolved)
	}
	return resolved
}

// mergeKeys applies `<<`, and reports a repeated key, of which YAML would silently keep one.
func (r resolver) mergeKeys(mapping *yaml.Node) {
	var own, merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind == yaml.MappingNode: // {{ .Values.name }} is valid YAML
			r.Addf(key.Line, helmAdvice)
		case seen[key.Value] != 0:
			r.Addf(key.Line, "key %q is repeated from line %d; keep one of them", key.Value, seen[key.Value])
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			seen[key.Value], merged = key.Line, value.Content
		case key.Tag == "!!merge":
			seen[key.Value], merged = key.Line, pair[1:]
		default:
			seen[key.Value], own = key.Line, append(own, pair...)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			r.Addf(source.Line, "<< merges only mappings; an alias starts with *")
			continue
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if seen[pair[0].Value] == 0 {
				seen[pair[0].Value], own = pair[0].Line, append(own, pair...)
			}
		}
	}
	mapping.Content = own
}
