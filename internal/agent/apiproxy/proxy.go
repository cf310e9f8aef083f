// Package apiproxy stands between the API server and its clients, and disturbs the requests that a rule matches.
// The clients need no change: it has the API server's own certificate, and vouches for them as a front proxy.
package apiproxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// proxy is an http.Handler.
type proxy struct {
	upstream  *url.URL
	transport http.RoundTripper
	// allWrites reports each write that succeeds, and each watch of a pod.
	allWrites bool
	// readsWatches passes watches on one event at a time.
	readsWatches bool
	// owners has the workload of each pod that has made a request.
	owners sync.Map

	mu     sync.Mutex
	events *json.Encoder
	rules  []*rule
	// crashes has a channel for each reply that waits for its client to be killed.
	crashes []chan struct{}
}

type rule struct {
	protocol.APIRule
	matched int
	// removed is closed when the fault is undone.
	removed chan struct{}
}

func (p *proxy) emit(event protocol.ProxyEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.events.Encode(event) // if relapse has gone, the input ends too
}

// obey carries out any command but Start.
func (p *proxy) obey(command protocol.ProxyCommand) {
	p.mu.Lock()
	switch {
	case command.Crashed > 0:
		close(p.crashes[command.Crashed-1])
	case command.Add != nil:
		p.rules = append(p.rules, &rule{APIRule: *command.Add, removed: make(chan struct{})})
	default:
		p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool {
			if r.ID == command.Remove {
				close(r.removed)
			}
			return r.ID == command.Remove
		})
	}
	p.mu.Unlock()
	if command.Crashed == 0 {
		p.emit(protocol.ProxyEvent{Done: true})
	}
}

// hits counts a request towards each rule that want accepts, and returns those whose turn it is.
func (p *proxy) hits(request protocol.APIRequest, want func(*rule) bool) (hit []*rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.rules {
		if !want(r) || !matches(r.APIRule, request) {
			continue
		}
		if r.matched++; r.matched > r.After && (r.Times == 0 || r.matched <= r.After+r.Times) {
			hit = append(hit, r)
		}
	}
	return hit
}

var errReplyLost = errors.New("the reply was lost")

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := p.withOwner(r.Context(), describe(r))
	if err != nil {
		panic(http.ErrAbortHandler) // the API server is down, and no request may pass that a rule might be about
	}
	for _, hit := range p.hits(request, func(r *rule) bool { return r.Status != 0 || r.Latency > 0 }) {
		p.emit(protocol.ProxyEvent{Request: &request, Rule: hit.ID})
		if hit.Status != 0 {
			writeStatus(w, hit.Status, "relapse injected this error")
			return
		}
		select {
		case <-time.After(hit.Latency):
		case <-hit.removed:
		case <-r.Context().Done():
		}
	}
	past := p.pastFor(request, r.URL.Query())
	relay := httputil.ReverseProxy{
		Transport: p.transport, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			p.rewrite(r)
			if request.Verb == "watch" && p.readsWatches {
				askForJSON(r.Out.Header)
			} else if request.Verb == "list" && past != nil {
				askForPast(r.Out.URL, past.Past)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if past != nil {
				p.answeredFromPast(r.Context(), request, response, past)
			}
			return p.answered(r.Context(), request, response)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, errReplyLost) {
				panic(http.ErrAbortHandler) // as the connection to a dead API server would end
			}
			writeStatus(w, http.StatusGatewayTimeout, "relapse lost the reply to this request")
		},
	}
	relay.ServeHTTP(w, r)
}

const remoteUser, remoteGroup = "X-Remote-User", "X-Remote-Group"

func (p *proxy) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(p.upstream)
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for name := range r.Out.Header {
		if strings.HasPrefix(name, "X-Remote-") {
			r.Out.Header.Del(name)
		}
	}
	if r.In.TLS != nil && len(r.In.TLS.VerifiedChains) > 0 {
		subject := r.In.TLS.VerifiedChains[0][0].Subject
		r.Out.Header[remoteUser], r.Out.Header[remoteGroup] = []string{subject.CommonName}, subject.Organization
	}
}

// answered acts on a request that the API server has carried out.
func (p *proxy) answered(ctx context.Context, request protocol.APIRequest, response *http.Response) (err error) {
	switch succeeded := response.StatusCode/100 == 2; {
	case succeeded && request.Verb == "watch":
		if p.allWrites && request.ClientNamespace != "" {
			p.emit(protocol.ProxyEvent{Request: &request})
		}
		if p.readsWatches {
			response.Body = p.thinned(ctx, request, response.Body)
		}
		response.Body = &watch{ReadCloser: response.Body, proxy: p, request: request, gone: ctx.Done()}
		return nil
	case !succeeded || !isWrite(request.Verb):
		return nil
	case p.allWrites && request.Client != "":
		p.emit(protocol.ProxyEvent{Request: &request})
	}
	for _, hit := range p.hits(request, func(r *rule) bool { return r.LoseReply || r.Crash }) {
		event, crashed := protocol.ProxyEvent{Request: &request, Rule: hit.ID}, make(chan struct{})
		if err = errReplyLost; hit.LoseReply {
			p.emit(event)
			continue
		}
		p.mu.Lock()
		p.crashes = append(p.crashes, crashed)
		event.Crash = len(p.crashes)
		p.mu.Unlock()
		p.emit(event)
		select {
		case <-crashed:
		case <-ctx.Done():
		}
	}
	return err
}

// watch holds back what it has read, while a rule makes it stale.
type watch struct {
	io.ReadCloser
	proxy   *proxy
	request protocol.APIRequest
	gone    <-chan struct{}
}

func (w *watch) Read(buffer []byte) (int, error) {
	n, err := w.ReadCloser.Read(buffer)
	if n == 0 {
		return n, err
	}
	for _, hit := range w.proxy.hits(w.request, func(r *rule) bool { return r.Stale }) {
		w.proxy.emit(protocol.ProxyEvent{Request: &w.request, Rule: hit.ID})
		select {
		case <-hit.removed:
		case <-w.gone:
		}
	}
	return n, err
}

// reasons are what clients tell errors apart by.
var reasons = map[int]string{
	400: "BadRequest", 401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict", 410: "Expired",
	422: "Invalid", 429: "TooManyRequests", 500: "InternalError", 503: "ServiceUnavailable", 504: "Timeout",
}

// status is the API's Status, whose own package would make the agent much larger.
type status struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Status     string `json:"status"`
	Code       int    `json:"code"`
	Reason     string `json:"reason"`
	Message    string `json:"message"`
	Details    struct {
		RetryAfterSeconds int `json:"retryAfterSeconds"`
	} `json:"details,omitzero"`
}

func writeStatus(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	answer := status{
		APIVersion: "v1", Kind: "Status", Status: "Failure", Code: code, Reason: reasons[code], Message: message,
	}
	if code == http.StatusTooManyRequests {
		// As the API server does. client-go retries by the header, and tells its caller of the field.
		w.Header().Set("Retry-After", "1")
		answer.Details.RetryAfterSeconds = 1
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(answer) // the client may be gone
}
