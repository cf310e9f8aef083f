package apiproxy

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

var toJSON = strings.NewReplacer("application/vnd.kubernetes.protobuf", "application/json",
	"application/cbor-seq", "application/json", "application/cbor", "application/json")

// askForJSON makes a watch readable. Clients decode by the type of the answer.
func askForJSON(header http.Header) {
	header.Del("Accept-Encoding")
	for i, accepted := range header["Accept"] {
		header["Accept"][i] = toJSON.Replace(accepted)
	}
}

type watchEvent struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`

	// key is empty unless it is the change of an object.
	key string
}

// backlog has the last change of each object, in their order.
type backlog struct {
	events []watchEvent
	// known says of each object in it whether the client had it before.
	known map[string]bool
}

// add says whether the event has taken the place of an earlier one.
func (b *backlog) add(e watchEvent) (replaced bool) {
	var object struct {
		Metadata struct {
			Namespace, Name string
			Annotations     map[string]string
		}
	}
	_ = json.Unmarshal(e.Object, &object) // what has no name is passed on as it is
	switch meta := object.Metadata; {
	case e.Type == "BOOKMARK" && len(meta.Annotations) == 0:
		return false // a server need not send any
	case meta.Name == "":
		// It may end the initial events, so what came before it must stay there.
		for i := range b.events {
			b.events[i].key = ""
		}
		b.events, b.known = append(b.events, e), nil
		return false
	default:
		e.key = meta.Namespace + "/" + meta.Name
	}
	known, replaced := b.known[e.key]
	if b.known == nil {
		b.known = map[string]bool{}
	}
	if !replaced {
		known = e.Type != "ADDED"
		b.known[e.key] = known
	}
	b.events = slices.DeleteFunc(b.events, func(earlier watchEvent) bool { return earlier.key == e.key })
	switch {
	case known:
	case e.Type == "DELETED":
		return replaced
	default:
		e.Type = "ADDED"
	}
	b.events = append(b.events, e)
	return replaced
}

func (b *backlog) flush(out *json.Encoder) {
	for _, e := range b.events {
		_ = out.Encode(e) // if the client has gone, the watch ends too
	}
	*b = backlog{}
}

// thinned passes on a watch. While a rule has its client miss changes it holds them back, and keeps only the last.
func (p *proxy) thinned(ctx context.Context, request protocol.APIRequest, body io.ReadCloser) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { reader.Close() })
	events := make(chan watchEvent)
	var ended error
	go func() {
		defer close(events)
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var e watchEvent
			if ended = decoder.Decode(&e); ended != nil {
				return
			}
			events <- e
		}
	}()
	go func() {
		p.thin(ctx, request, events, json.NewEncoder(writer))
		writer.CloseWithError(ended)
	}()
	return reader
}

// thin returns once events is closed, and all is passed on.
func (p *proxy) thin(ctx context.Context, request protocol.APIRequest, events <-chan watchEvent, out *json.Encoder) {
	var held backlog
	var removed <-chan struct{}
	for {
		select {
		case <-removed:
			held.flush(out)
			removed = nil
		case e, open := <-events:
			if !open {
				if removed != nil {
					select {
					case <-removed:
					case <-ctx.Done():
					}
				}
				held.flush(out)
				return
			}
			rules := p.hits(request, func(r *rule) bool { return r.MissChanges })
			if len(rules) == 0 {
				held.events = append(held.events, e)
				held.flush(out)
				continue
			}
			if removed = rules[0].removed; held.add(e) {
				p.emit(protocol.ProxyEvent{Request: &request, Rule: rules[0].ID})
			}
		}
	}
}
