// Package probe makes requests from inside a node.
package probe

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// Serve answers each request on its input, until that ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return protocol.ReadEach(json.NewDecoder(in), func(request protocol.Request) error {
		return json.NewEncoder(out).Encode(getAll(ctx, request))
	})
}

// pace is the time between two GETs of one URL, in which a server that takes one at a time can listen again.
const pace = 25 * time.Millisecond

// getAll lets no slow answer hold up the other GETs.
func getAll(ctx context.Context, r protocol.Request) []protocol.Answer {
	answers := make([]protocol.Answer, len(r.URLs))
	var asking sync.WaitGroup
	for i, url := range r.URLs {
		if i > 0 && url == r.URLs[i-1] {
			time.Sleep(pace)
		}
		asking.Go(func() {
			start := time.Now()
			answer, err := get(ctx, url, r)
			if err != nil {
				answer = protocol.Answer{Error: describe(err)}
			}
			answer.Took = time.Since(start)
			answers[i] = answer
		})
	}
	asking.Wait()
	return answers
}

// get uses a new connection, as a new client would, and follows no redirect.
func get(ctx context.Context, url string, r protocol.Request) (answer protocol.Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	config := &tls.Config{InsecureSkipVerify: true} // pods and kubelets sign their own certificates
	if r.Certificate != nil {
		certificate, err := tls.X509KeyPair(r.Certificate, r.Key)
		if err != nil {
			return answer, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return answer, err
	}
	dialer := &net.Dialer{Timeout: r.Connect, Control: markAsProbe}
	transport := &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: config, DisableKeepAlives: true, DisableCompression: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(r.Limit)+1))
	if len(body) > r.Limit {
		err = readRest(ctx, cancel, response)
	}
	return protocol.Answer{
		Status: response.StatusCode, Body: body[:min(len(body), r.Limit)], Truncated: len(body) > r.Limit,
	}, err
}

// markAsProbe takes a connection past the NetworkPolicies of other nodes, as it gets past those of its own.
func markAsProbe(network, _ string, socket syscall.RawConn) error {
	level, option := syscall.IPPROTO_IP, syscall.IP_TOS
	if strings.HasSuffix(network, "6") {
		level, option = syscall.IPPROTO_IPV6, syscall.IPV6_TCLASS
	}
	var err error
	mark := func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), level, option, protocol.ProbeDSCP<<2) }
	if err := socket.Control(mark); err != nil {
		return err
	}
	return err
}

const timeout = "timeout"

// describe leaves out the addresses, whose ports change with each request.
func describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return timeout
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Err.Error()
	}
	return err.Error()
}
