package apiproxy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

func TestOnlyAListThatAllowsAnOldAnswerGetsThePast(t *testing.T) {
	r := newRig(t, protocol.APIRule{Resource: "pods", Past: 70})
	r.answer = func(w io.Writer, request *http.Request) { fmt.Fprint(w, request.URL.RawQuery) }
	const past = "resourceVersion=70&resourceVersionMatch=Exact"
	for query, want := range map[string]string{
		"resourceVersion=0": past, "resourceVersion=69": past, "limit=5&resourceVersion=0": "limit=5&" + past,
		"limit=5": "limit=5", "resourceVersion=71": "resourceVersion=71",
		"resourceVersion=3&resourceVersionMatch=Exact": "resourceVersion=3&resourceVersionMatch=Exact",
	} {
		_, body := r.ask(t, "operator-1", http.MethodGet, "pods?"+query)
		got, _ := io.ReadAll(body)
		assert.Check(t, cmp.Equal(string(got), want))
	}
	_, body := r.ask(t, "other-1", http.MethodGet, "pods?resourceVersion=0")
	got, _ := io.ReadAll(body)
	assert.Equal(t, string(got), "resourceVersion=0")
	assert.Equal(t, len(r.events), 3)
}

// change is an event, written as TYPE NAME VERSION.
func change(text string) (e watchEvent) {
	words := strings.Fields(text)
	meta := fmt.Sprintf(`"name": %q`, words[1])
	switch words[1] {
	case "-":
		meta = `"name": ""`
	case "end":
		meta = `"annotations": {"k8s.io/initial-events-end": "true"}`
	}
	e.Type, e.Object = words[0], fmt.Appendf(nil, `{"metadata": {%s, "resourceVersion": %q}}`, meta, words[2])
	return e
}

func changesIn(t *testing.T, stream io.Reader) string {
	t.Helper()
	var all []string
	for decoder := json.NewDecoder(stream); decoder.More(); {
		var e struct {
			Type   string
			Object struct {
				Metadata struct{ ResourceVersion string }
			}
		}
		assert.NilError(t, decoder.Decode(&e))
		all = append(all, e.Type+" "+e.Object.Metadata.ResourceVersion)
	}
	return strings.Join(all, ", ")
}

func TestABacklogKeepsTheLastChangeOfEachObject(t *testing.T) {
	for changes, want := range map[string]string{
		"MODIFIED a 1, MODIFIED b 2, MODIFIED a 3":     "MODIFIED 2, MODIFIED 3",
		"DELETED a 1, ADDED a 2":                       "ADDED 2",
		"DELETED a 1, ADDED a 2, DELETED a 3":          "DELETED 3",
		"ADDED a 1, MODIFIED a 2":                      "ADDED 2",
		"ADDED a 1, BOOKMARK - 2, DELETED a 3":         "",
		"ADDED a 1, BOOKMARK end 2, DELETED a 3":       "ADDED 1, BOOKMARK 2, DELETED 3",
		"ADDED a 1, DELETED a 2, ADDED a 3, ERROR - 4": "ADDED 3, ERROR 4",
	} {
		var held backlog
		for text := range strings.SplitSeq(changes, ", ") {
			held.add(change(text))
		}
		var out strings.Builder
		held.flush(json.NewEncoder(&out))
		assert.Check(t, cmp.Equal(changesIn(t, strings.NewReader(out.String())), want), changes)
	}
}

func TestAWatchMissesChangesUntilItsRuleIsRemoved(t *testing.T) {
	r := newRig(t, protocol.APIRule{MissChanges: true})
	r.readsWatches = true
	r.answer = func(w io.Writer, _ *http.Request) {
		for _, text := range []string{"DELETED a 1", "ADDED a 2"} {
			assert.Check(t, json.NewEncoder(w).Encode(change(text)))
		}
	}
	_, other := r.ask(t, "other-1", http.MethodGet, "pods?watch=1")
	assert.Equal(t, changesIn(t, other), "DELETED 1, ADDED 2")
	go func() {
		<-r.events
		r.obey(protocol.ProxyCommand{Remove: 1})
	}()
	_, body := r.ask(t, "operator-1", http.MethodGet, "pods?watch=1")
	assert.Equal(t, changesIn(t, body), "ADDED 2")
}
