package redact

import (
	"regexp"
	"slices"
	"strings"
)

// shape is how a credential can be told without knowing it.
type shape struct {
	// may is a quick test that passes each line that the pattern matches.
	may func(line string) bool
	// The last group of the pattern that has matched is the credential.
	pattern *regexp.Regexp
	// named, if set, must hold of the first group.
	named func(string) bool
}

func having(signs ...string) func(string) bool {
	return func(line string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) })
	}
}

// aValue is quoted, quoted inside a quoted text, or runs up to what ends a word or a parameter.
const aValue = `(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|\\"([^"]*)\\"|([^\s"'&;,\\]+))`

var shapes = []shape{
	{
		may: having("PRIVATE KEY", "LS0tLS1", "eyJ"),
		pattern: regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)` +
			`|LS0tLS1CRUdJTi[\w+/=]{40,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)`),
	},
	// A Helm release has its Secrets inside: gzip in base64, and in its own Secret in base64 once more.
	{
		may:     having("H4sIAAAAAAAC", "SDRzSUFBQUFBQUFD"),
		pattern: regexp.MustCompile(`((?:H4sIAAAAAAAC|SDRzSUFBQUFBQUFD)[\w+/=]+)`),
	},
	{may: mayHaveBootstrapToken, pattern: regexp.MustCompile(`\b([a-z0-9]{6}\.[a-z0-9]{16})\b`)},
	{may: having("Bearer "), pattern: regexp.MustCompile(`Bearer ([\w.~+/=-]{12,})`)},
	{
		may:     having("uthorization", "UTHORIZATION"),
		pattern: regexp.MustCompile(`(?i)authorization\\?"?[:=] ?\[?\\?"?(?:basic|bearer|token|apikey) ([\w.~+/=-]+)`),
	},
	{may: having("@"), pattern: regexp.MustCompile(`://[^\s/:@"']*:([^\s/"']+)@|://([\w-]{16,})@`)},
	{may: having("?"), pattern: regexp.MustCompile(`[?&]([\w.-]+)=([^\s"'&\\]*[^\s"'&\\,;)])`), named: namesParameter},
	{may: having("curl "), pattern: regexp.MustCompile(`curl .*?(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)`)},
	{may: having("--from-literal"),
		pattern: regexp.MustCompile(`(?:secret .*?)?--from-literal[= ]["']?([\w.-]+)=` + aValue), named: namesSecret},
}

// settings match, at the start of a text, a name with its value. The last two are a header, and a line of YAML.
var (
	setting    = regexp.MustCompile(`^(?:=|\\?": ?)` + aValue)
	flagValue  = regexp.MustCompile(`^ ` + aValue)
	afterColon = regexp.MustCompile(`^: +(?:"([^"]*)"|'([^']*)'|([^\s"']+))(?:["']|\s*$)`)
)

func namesParameter(name string) bool {
	return namesSecret(name) ||
		slices.Contains([]string{"key", "sig", "signature", "x-amz-signature"}, strings.ToLower(name))
}

func mayHaveBootstrapToken(line string) bool {
	const length = 16
	for rest, found := line, true; found; {
		_, rest, found = strings.Cut(rest, ".")
		if len(rest) >= length && strings.Trim(rest[:length], "abcdefghijklmnopqrstuvwxyz0123456789") == "" {
			return true
		}
	}
	return false
}

// credentialsIn finds the credentials in one line by their shape or their name.
func credentialsIn(line string) (found []span) {
	for _, s := range shapes {
		if !s.may(line) {
			continue
		}
		for _, match := range s.pattern.FindAllStringSubmatchIndex(line, -1) {
			if s.named == nil || s.named(line[match[2]:match[3]]) {
				found = append(found, lastGroup(match, 0))
			}
		}
	}
	if mentionsCredential(line) {
		found = append(found, settingsIn(line)...)
	}
	return slices.DeleteFunc(found, func(s span) bool { return standsForAnother(line[s.start:s.end]) })
}

func lastGroup(match []int, offset int) span {
	for match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return span{offset + match[len(match)-2], offset + match[len(match)-1]}
}

// settingsIn finds the values in password=x, "token": "x", --password x and X-Api-Key: x.
func settingsIn(line string) (found []span) {
	for end := 0; end < len(line); end++ {
		start := end
		for end < len(line) && (isWordByte(line[end]) || strings.IndexByte("_.-", line[end]) >= 0) {
			end++
		}
		name, rest := line[start:end], line[end:]
		var pattern *regexp.Regexp
		switch before := strings.TrimRight(line[:start], " -<>"); {
		case name == "" || rest == "":
			continue
		case rest[0] == ' ' && strings.HasPrefix(name, "--") && !strings.HasPrefix(rest, " -"):
			pattern = flagValue
		case rest[0] == ':' && (before == "" || strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'") ||
			strings.Contains(name, "-") && isUpper(name[0])):
			pattern = afterColon
		case strings.IndexByte(`="\`, rest[0]) >= 0:
			pattern = setting
		default:
			continue
		}
		if isVariable := name == strings.ToUpper(name); namesCredential(name) || isVariable && namesSecret(name) {
			if match := pattern.FindStringSubmatchIndex(rest); match != nil {
				found = append(found, lastGroup(match, end))
			}
		}
	}
	return found
}

// standsForAnother says whether a value is a variable, a structure or a switch, or has been hidden already.
func standsForAnother(value string) bool {
	return bare(value) == "" || strings.IndexByte("${[(<", value[0]) >= 0 || vocabulary[bare(value)]
}
