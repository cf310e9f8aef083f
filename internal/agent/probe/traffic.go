package probe

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// stallAfter is how late a round must be for the agent to count as having stood still.
const stallAfter = 500 * time.Millisecond

// sender sends requests at a steady rate, however slowly they are answered.
type sender struct {
	began   time.Time
	dialer  net.Dialer
	current atomic.Pointer[protocol.Routes]
	// lastRound and lastStall are when the latest of each ended.
	lastRound, lastStall atomic.Int64

	mu  sync.Mutex
	out *json.Encoder
}

// Traffic requests the routes on its input until that ends, and writes each outcome.
func Traffic(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &sender{began: time.Now(), out: json.NewEncoder(out)}
	s.current.Store(&protocol.Routes{})
	s.dialer = net.Dialer{Control: markAsProbe, Resolver: &net.Resolver{PreferGo: true, Dial: s.dialClusterDNS}}
	go s.run(ctx)
	return protocol.ReadEach(json.NewDecoder(in), func(routes protocol.Routes) error {
		s.current.Store(&routes)
		return nil
	})
}

func (s *sender) dialClusterDNS(ctx context.Context, network, _ string) (net.Conn, error) {
	server := s.current.Load().IPFamily.Primary().DNS
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(server.String(), "53"))
}

func (s *sender) now() time.Duration { return time.Since(s.began) }

func (s *sender) run(ctx context.Context) {
	// written has, for each route, a channel that is closed once its latest outcome is written.
	written := map[string]chan struct{}{}
	ticker := time.NewTicker(protocol.TrafficInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now, stall := s.beginRound()
		routes := s.current.Load()
		for _, route := range routes.Routes {
			earlier, done := written[route.ID], make(chan struct{})
			written[route.ID] = done
			go func() {
				defer close(done)
				outcome := protocol.Outcome{ID: route.ID, Sent: now, Stall: stall}
				s.request(ctx, route, routes.Timeout, &outcome)
				if earlier != nil {
					<-earlier
				}
				s.write(ctx, outcome)
			}()
		}
	}
}

func (s *sender) beginRound() (now, stall time.Duration) {
	now = s.now()
	if late := now - time.Duration(s.lastRound.Load()); late > stallAfter {
		stall = late - protocol.TrafficInterval
		s.lastStall.Store(int64(now))
	}
	s.lastRound.Store(int64(now))
	return now, stall
}

// stalledSince is also true of a stall that no round has noticed yet.
func (s *sender) stalledSince(sent time.Duration) bool {
	return s.now()-time.Duration(s.lastRound.Load()) > stallAfter || time.Duration(s.lastStall.Load()) > sent
}

func (s *sender) write(ctx context.Context, outcome protocol.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		outcome.Now = s.now()
		_ = s.out.Encode(outcome) // a reader that has gone ends the input too
	}
}

func (s *sender) request(ctx context.Context, route protocol.Route, limit time.Duration, outcome *protocol.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var response *http.Response
	var err error
	if route.Scheme == "" {
		err = s.connect(ctx, route.Address)
	} else {
		response, err = s.get(ctx, route)
	}
	if err == nil && !s.stalledSince(outcome.Sent) {
		outcome.Took = s.now() - outcome.Sent
	}
	if response != nil {
		defer response.Body.Close()
		if outcome.Status, err = response.StatusCode, awaitBody(response); err == nil {
			err = readRest(ctx, cancel, response)
		}
	}
	switch lookup, isLookup := errors.AsType[*net.DNSError](err); {
	case err == nil:
	case isLookup && lookup.IsNotFound:
		outcome.Error = "the name has no address"
	default:
		outcome.Error = describe(err)
		outcome.Void = isLookup || outcome.Error == timeout && s.stalledSince(outcome.Sent)
	}
}

func (s *sender) connect(ctx context.Context, address string) error {
	network := "tcp4" // which saves a name its second query
	if s.current.Load().IPFamily.HasIPv6() {
		network = "tcp"
	}
	conn, err := s.dialer.DialContext(ctx, network, address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// get uses a new connection, so that each request goes to one of the Service's present endpoints.
func (s *sender) get(ctx context.Context, route protocol.Route) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, route.Scheme+"://"+route.Address+route.Path, nil)
	if err != nil {
		return nil, err
	}
	for name, value := range route.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	transport := &http.Transport{
		DialContext: s.dialer.DialContext, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // as the kubelet's probes do
	}
	return transport.RoundTrip(request)
}
