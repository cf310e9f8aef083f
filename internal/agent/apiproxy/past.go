package apiproxy

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// pastFor returns the rule, if any, under which a list or a watch is about the past. That takes a request which an
// API server that lags may answer so: one with no resourceVersion asks for the present, and always gets that.
func (p *proxy) pastFor(request protocol.APIRequest, query url.Values) *rule {
	version, err := strconv.ParseUint(query.Get("resourceVersion"), 10, 64)
	if err != nil || query.Get("resourceVersionMatch") == "Exact" || query.Has("sendInitialEvents") {
		return nil
	}
	concerned := p.hits(request, func(r *rule) bool {
		return r.Past > 0 &&
			(request.Verb == "list" && version <= r.Past || request.Verb == "watch" && version == r.Past)
	})
	if len(concerned) == 0 {
		return nil
	}
	return concerned[0]
}

// askForPast has the API server itself answer a list as things were.
func askForPast(address *url.URL, version uint64) {
	query := address.Query()
	query.Set("resourceVersion", strconv.FormatUint(version, 10))
	query.Set("resourceVersionMatch", "Exact")
	address.RawQuery = query.Encode()
}

// answeredFromPast reports a list. The watch that goes on from it has all that has happened since, which must wait.
func (p *proxy) answeredFromPast(
	ctx context.Context, request protocol.APIRequest, response *http.Response, past *rule,
) {
	switch {
	case response.StatusCode == http.StatusGone:
		p.emit(protocol.ProxyEvent{Request: &request, Rule: past.ID, Lapsed: "the API server no longer has that past"})
	case response.StatusCode != http.StatusOK:
	case request.Verb == "list":
		p.emit(protocol.ProxyEvent{Request: &request, Rule: past.ID})
	default:
		response.Body = heldBody{response.Body, past.removed, ctx.Done()}
	}
}

// heldBody can be read once its rule is removed, or its client is gone.
type heldBody struct {
	io.ReadCloser
	removed, gone <-chan struct{}
}

func (b heldBody) Read(buffer []byte) (int, error) {
	select {
	case <-b.removed:
	case <-b.gone:
	}
	return b.ReadCloser.Read(buffer)
}
