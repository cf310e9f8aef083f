package apiproxy

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

func TestRequestsAreReadAsARoleWould(t *testing.T) {
	for request, want := range map[[2]string]string{
		{"POST", "/api/v1/namespaces/a/pods"}:                "create pods a ",
		{"PATCH", "/api/v1/namespaces/a/pods/web/status"}:    "patch pods/status a web",
		{"GET", "/apis/apps/v1/deployments?watch=true"}:      "watch deployments  ",
		{"GET", "/apis/example.com/v1/namespaces/a/tickets"}: "list tickets a ",
		{"PUT", "/api/v1/namespaces/a/finalize"}:             "update namespaces/finalize  a",
		{"GET", "/api/v1/namespaces/a"}:                      "get namespaces  a",
		{"DELETE", "/apis/batch/v1/namespaces/a/jobs"}:       "deletecollection jobs a ",
		{"GET", "/apis/apps/v1"}:                             "   ",
		{"GET", "/api/v1/pods?watch=True"}:                   "watch pods  ",
		{"GET", "/api/v1/pods?watch=1"}:                      "watch pods  ",
		{"GET", "/api/v1/pods?watch=False"}:                  "list pods  ",
		{"GET", "/api/v1/pods?watch=0"}:                      "list pods  ",
		{"GET", "/api/v1/nodes/a?watch=1"}:                   "get nodes  a",
		{"GET", "/api/v1/watch/namespaces/a/pods/web"}:       "watch pods a web",
		{"GET", "/livez"}:                                    "   ",
	} {
		d := describe(httptest.NewRequestWithContext(t.Context(), request[0], request[1], nil))
		assert.Check(t, cmp.Equal(d.Verb+" "+d.Resource+" "+d.Namespace+" "+d.Name, want))
	}
}

// rig is the proxy before a server that counts what reaches it.
type rig struct {
	*proxy
	url     string
	reached atomic.Int32
	events  chan protocol.ProxyEvent
	// answer, if set, replaces the server's.
	answer func(io.Writer, *http.Request)
}

type eventWriter chan protocol.ProxyEvent

func (w eventWriter) Write(line []byte) (int, error) {
	var event protocol.ProxyEvent
	err := json.Unmarshal(line, &event)
	if !event.Done {
		w <- event
	}
	return len(line), err
}

func newRig(t *testing.T, rule protocol.APIRule) *rig {
	t.Helper()
	r := &rig{events: make(eventWriter, 10)}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if pod, asked := strings.CutPrefix(request.URL.Path, "/api/v1/namespaces/a/pods/"); asked {
			deployment := strings.TrimRight(pod, "-12")
			fmt.Fprintf(w, `{"metadata": {"labels": {"pod-template-hash": "x"},
				"ownerReferences": [{"kind": "ReplicaSet", "name": "%s-x", "controller": true}]}}`, deployment)
			return
		}
		if r.reached.Add(1); r.answer != nil {
			r.answer(w, request)
			return
		}
		fmt.Fprintln(w, "user", request.Header.Get(remoteUser))
	}))
	t.Cleanup(upstream.Close)
	address, _ := url.Parse(upstream.URL)
	r.proxy = &proxy{
		upstream: address, transport: upstream.Client().Transport, events: json.NewEncoder(eventWriter(r.events)),
	}
	front := httptest.NewServer(r.proxy)
	t.Cleanup(front.Close)
	r.url, rule.ID, rule.Owner, rule.Namespace = front.URL, 1, "deployment/operator", "a"
	r.obey(protocol.ProxyCommand{Add: &rule})
	return r
}

func (r *rig) ask(t *testing.T, pod, method, path string) (int, io.Reader) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, r.url+"/api/v1/namespaces/a/"+path, nil)
	assert.NilError(t, err)
	claims := fmt.Appendf(nil, `{"kubernetes.io": {"namespace": "a", "pod": {"name": %q}}}`, pod)
	request.Header.Set("Authorization", "Bearer x."+base64.RawURLEncoding.EncodeToString(claims)+".x")
	request.Header.Set(remoteUser, "admin")
	response, err := http.DefaultClient.Do(request)
	assert.NilError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

func TestARuleHitsOnlyItsClientAndItsTurn(t *testing.T) {
	r := newRig(t, protocol.APIRule{Verb: "create", Resource: "pods", After: 1, Times: 2, Status: 409})
	var got []int
	for _, pod := range []string{"operator-1", "operator-ui-1", "operator-1", "operator-2", "operator-1"} {
		status, _ := r.ask(t, pod, http.MethodPost, "pods")
		got = append(got, status)
	}
	assert.DeepEqual(t, got, []int{200, 200, 409, 409, 200})
	assert.Equal(t, r.reached.Load(), int32(3))
	assert.Equal(t, len(r.events), 2)
}

func TestOnlyTooManyRequestsSaysWhenToRetry(t *testing.T) {
	for code, want := range map[int]string{429: "1", 500: ""} {
		answer := httptest.NewRecorder()
		writeStatus(answer, code, "")
		assert.Check(t, cmp.Equal(answer.Header().Get("Retry-After"), want))
		var failed apierrors.StatusError
		assert.NilError(t, json.Unmarshal(answer.Body.Bytes(), &failed.ErrStatus))
		_, delays := apierrors.SuggestsClientDelay(&failed)
		assert.Check(t, cmp.Equal(delays, want != ""))
		assert.Check(t, cmp.Equal(int(failed.ErrStatus.Code), code))
	}
}

func TestARuleForOneNodeSparesTheKubeletOfAnother(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/pods", nil)
	request.Header.Set("User-Agent", "kubelet/v1.34.3")
	for from, want := range map[string]bool{"127.0.0.2:4000": true, "127.0.0.20:4000": false} {
		request.RemoteAddr = from
		rule := protocol.APIRule{Client: "kubelet", Address: "127.0.0.2"}
		assert.Check(t, cmp.Equal(matches(rule, describe(request)), want))
	}
}

func TestAClientCannotNameItsOwnUser(t *testing.T) {
	_, body := newRig(t, protocol.APIRule{Status: 500}).ask(t, "other", http.MethodGet, "pods")
	text, _ := io.ReadAll(body)
	assert.Equal(t, string(text), "user \n")
}

func TestACrashComesAfterTheWriteAndBeforeItsReply(t *testing.T) {
	r := newRig(t, protocol.APIRule{Crash: true, Times: 1})
	go func() {
		event := <-r.events
		assert.Check(t, cmp.Equal(r.reached.Load(), int32(2)))
		r.obey(protocol.ProxyCommand{Crashed: event.Crash})
	}()
	read, _ := r.ask(t, "operator-1", http.MethodGet, "pods")
	written, _ := r.ask(t, "operator-1", http.MethodPost, "pods")
	assert.DeepEqual(t, []int{read, written}, []int{200, 504})
}

func TestAStaleWatchGoesOnOnceItsRuleIsRemoved(t *testing.T) {
	r := newRig(t, protocol.APIRule{Stale: true})
	var removed atomic.Bool
	go func() {
		<-r.events
		removed.Store(true)
		r.obey(protocol.ProxyCommand{Remove: 1})
	}()
	_, body := r.ask(t, "operator-1", http.MethodGet, "pods?watch=1")
	_, err := bufio.NewReader(body).ReadString('\n')
	assert.NilError(t, err)
	assert.Check(t, removed.Load())
}
