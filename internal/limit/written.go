package limit

import "bytes"

// Written counts the values that a text spells out, without parsing it. The YAML library has no limit of its own, and
// takes 200 bytes for each value, so a file of 16 MiB could take 1.6 GiB before it could be refused.
// The count is a little below the parser's, apart from an unquoted string of several lines inside brackets.
func Written(text []byte) (Size, *Error) {
	c := counter{scalarAbove: -1}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if c.line(bytes.TrimRight(line, " \t\r\n")); c.values > Values {
			return Size{}, tooMuch(number)
		}
	}
	return Size{Values: c.values, Text: len(text)}, nil
}

type counter struct {
	values, brackets int
	// quote is the mark of a string that has not ended.
	quote byte
	// scalarAbove, unless it is -1, is the indentation beyond which lines belong to the string before them.
	scalarAbove int
	// opens is set after a key or a dash, whose value may be a mapping or a list that has no mark of its own.
	opens bool
}

func (c *counter) line(line []byte) {
	indent := len(line) - len(bytes.TrimLeft(line, " "))
	if len(line) == 0 || c.scalarAbove >= 0 && indent > c.scalarAbove {
		return
	}
	c.scalarAbove = -1
	// owner is where the key or the dash stands that the next value belongs to.
	owner, start := max(0, indent-1), indent
	for at := indent; at < len(line) && c.values <= Values; {
		switch b := line[at]; {
		case c.quote != 0:
			at = c.skipQuoted(line, at)
		case b == ' ' || b == '\t' || b == ',':
			at++
		case b == '#':
			return
		case b == '[' || b == '{':
			c.values, c.brackets, c.opens, at = c.values+1, c.brackets+1, false, at+1
		case b == ']' || b == '}':
			c.brackets, c.opens, at = max(0, c.brackets-1), false, at+1
		case b == '"' || b == '\'':
			c.values, c.quote, start, at = c.values+1, b, at, at+1
		case b == ':' && (c.brackets > 0 || endsWord(line, at+1)):
			c.open()
			owner, at = start, at+1
		case (b == '-' || b == '?') && endsWord(line, at+1):
			c.open()
			owner, at = at, at+1
		case b == '&' || b == '!' || at == 0 && bytes.HasPrefix(line, []byte("---")):
			if b == '-' {
				c.open()
			}
			for !endsWord(line, at) && (c.brackets == 0 || !isFlowMark(line[at])) {
				at++
			}
		default:
			c.values, start, at = c.values+1, at, c.skipPlain(line, at)
			if isKey := at < len(line) && line[at] == ':'; !isKey {
				c.opens = false
				if c.brackets == 0 {
					c.scalarAbove = owner
					return
				}
			}
		}
	}
}

// open counts the mapping, the list or the empty value that the key or the dash before this one had.
func (c *counter) open() {
	if c.opens && c.brackets == 0 {
		c.values++
	}
	c.opens = true
}

func (c *counter) skipQuoted(line []byte, at int) int {
	for ; at < len(line); at++ {
		switch {
		case c.quote == '"' && line[at] == '\\', c.quote == '\'' && bytes.HasPrefix(line[at:], []byte("''")):
			at++
		case line[at] == c.quote:
			c.quote = 0
			c.opens = c.opens && bytes.HasPrefix(line[at+1:], []byte(":"))
			return at + 1
		}
	}
	return at
}

// skipPlain finds the end of an unquoted string, or of the header of a block.
func (c *counter) skipPlain(line []byte, at int) int {
	for at++; at < len(line); at++ {
		b := line[at]
		if b == ':' && endsWord(line, at+1) || b == '#' && line[at-1] == ' ' || c.brackets > 0 && isFlowMark(b) {
			break
		}
	}
	return at
}

func endsWord(line []byte, at int) bool {
	return at >= len(line) || line[at] == ' ' || line[at] == '\t'
}

func isFlowMark(b byte) bool { return b == ',' || b == '[' || b == ']' || b == '{' || b == '}' }
