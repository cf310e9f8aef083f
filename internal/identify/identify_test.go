package identify

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/catalogue"
)

func names(t *testing.T, text string) (found []string) {
	t.Helper()
	all, err := catalogue.All()
	assert.NilError(t, err)
	matches, err := Rank([]byte(text), all)
	assert.NilError(t, err)
	for _, m := range matches {
		found = append(found, m.Scenario.Name)
	}
	return found
}

func TestTextAsPeoplePasteIt(t *testing.T) {
	utf16 := func(bom unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text)
			return encoded
		}
	}
	manglings := map[string]func(string) string{
		"as it is":          strings.Clone,
		"wrapped mid-word":  func(text string) string { return regexp.MustCompile(".{13}").ReplaceAllString(text, "$0\r\n   ") },
		"quoted in a reply": strings.NewReplacer(" ", "\n> ").Replace,
		"run together":      strings.NewReplacer(" ", "", "\n", "").Replace,
		"escaped twice":     func(text string) string { return strconv.Quote(strconv.Quote(text)) },
		"from a web page":   html.EscapeString,
		"UTF-16":            utf16(unicode.UseBOM),
		"UTF-16, no mark":   utf16(unicode.IgnoreBOM),
	}
	for text, want := range map[string]string{
		"MountVolume.SetUp failed\nOutput: mount.nfs: access denied by server while mounting h:/x":  "nfs-bad-export",
		"mkdir /v/volumes/kubernetes.io~configmap/redis-config/redis.conf: not a directory":         "configmap-subpath",
		`Volume "disk" has not yet been added to the list of VolumesInUse`:                          "attach-detach-annotation",
		"failed to get docker version: Cannot connect to the Docker daemon at unix:///x":            "crio-runtime-drift",
		"logger: unrecognized option '--journald'":                                                  "logger-journald",
		"PRICE: $é\nError: grpc: error while marshaling: string field contains invalid UTF-8":       "env-multibyte",
		"<set to the key 'k' in secret 's'>\nwhile marshaling: string field contains invalid UTF-8": "env-binary-secret",
	} {
		for name, mangle := range manglings {
			found := names(t, mangle("Since the update we see this:\n"+text+"\nAny ideas?"))
			assert.Check(t, len(found) > 0 && found[0] == want, "%s, %s: %v", want, name, found)
		}
	}
}

func TestAGenericLineListsEveryCandidate(t *testing.T) {
	found := names(t, `timeout expired waiting for volumes to attach/mount for pod "web"/"x". list of unattached/unmounted volumes=[data]`)
	assert.DeepEqual(t, found, []string{"attach-detach-annotation", "nfs-bad-export"})
}

func TestUnrelatedTextMatchesNothing(t *testing.T) {
	for _, text := range []string{
		"", "cp: /etc/x: not a directory", "Warning Unhealthy Liveness probe failed: HTTP probe failed with statuscode: 500",
		"Readiness probe failed: 503 from upstream", "listen tcp :8080: bind: permission denied", "0/3 nodes are available: 3 Insufficient cpu.",
	} {
		assert.Check(t, cmp.Len(names(t, text), 0), text)
	}
}

func FuzzReduce(f *testing.F) {
	f.Add([]byte("a\\n&quot;İ\x1b[0m\xff\r\nb"), `^a\s+"[A-Z]*.*b$`)
	f.Fuzz(func(t *testing.T, pasted []byte, pattern string) {
		text := reduceText(pasted)
		assert.Equal(t, len(text.origins), len(text.reduced))
		if compiled, err := reducePattern(pattern); err == nil {
			if found := compiled.FindStringIndex(text.reduced); found != nil && found[1] > found[0] {
				assert.Assert(t, text.quote(found[0], found[1]) != "")
			}
		}
	})
}
