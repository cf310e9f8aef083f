package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// vocabulary has words that Kubernetes and relapse say themselves. To hide one would garble every result, and the gaps
// would tell which word it is.
var vocabulary = setOf(`true false null none yes no on off enabled disabled default unknown
	fixed healthy inconclusive error skipped redacted relapse kubernetes kubelet cluster namespace node worker
	control-plane container service deployment secret password token name value data step main info debug http https
	localhost pending running succeeded failed ready notready complete completed active bound available waiting
	terminated terminating normal warning always never scheduled created started pulled crashloopbackoff`)

func isWordByte(b byte) bool { return isDigit(b) || isLower(b) || isUpper(b) }
func isDigit(b byte) bool    { return '0' <= b && b <= '9' }
func isLower(b byte) bool    { return 'a' <= b && b <= 'z' }
func isUpper(b byte) bool    { return 'A' <= b && b <= 'Z' }

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// bare is text as the vocabulary has it.
func bare(text string) string { return strings.ToLower(strings.TrimFunc(text, isSeparator)) }

// distinctive says whether text cannot be there by chance, as words, numbers and names made of those can.
func distinctive(text string) bool {
	if strings.ContainsAny(text, "!#$%^&*+~|") || utf8.RuneCountInString(text) < len(text) {
		return true
	}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		digits, humps := 0, 0
		for i := range len(word) {
			if isDigit(word[i]) {
				digits++
			} else if i > 0 && isUpper(word[i]) && isLower(word[i-1]) {
				humps++
			}
		}
		if len(word) >= shortest && (0 < digits && digits < len(word) || humps >= 2 && 4*humps >= len(word)) {
			return true
		}
	}
	return false
}

var (
	wordOfName = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// credentialName matches the words of a name, joined by spaces, that can only be that of a credential.
	credentialName = regexp.MustCompile(`(pass(word|wd|phrase)|\b(pass|pw|authorization|cookie)|.pwd|token|` +
		`(client|app|api|jwt|shared|session|webhook) ?secret|` +
		`(api|access|secret|private|license|signing|encryption|master) ?key)( value| base| b)?$`)
	secretWord = regexp.MustCompile(`pass(word|wd)|secret|token|credential|\b(creds|auth|dsn)$`)
	// aboutSecret has the last words of names such as TOKEN_FILE, which say something about a secret and hold none.
	aboutSecret = setOf(`file path dir name names namespace ref url uri endpoint ttl seconds timeout length size type
		mode count audience issuer`)
)

func wordsOf(name string) []string {
	words := wordOfName.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// namesCredential says whether a key or a flag holds a credential. In a manifest, `secret` only refers to one.
func namesCredential(name string) bool {
	return mentionsCredential(name) && credentialName.MatchString(strings.Join(wordsOf(name), " "))
}

// namesSecret says whether a variable, a header or a parameter holds a secret.
func namesSecret(name string) bool {
	words := wordsOf(name)
	return namesCredential(name) || secretWord.MatchString(strings.Join(words, " ")) &&
		!aboutSecret[words[len(words)-1]]
}

var signs = strings.Fields("pass pw token secret key auth cookie cred dsn")

// mentionsCredential spares most text the slow searches.
func mentionsCredential(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}
