package apiproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

const (
	pki   = "/etc/kubernetes/pki/"
	port  = "16443"
	chain = "RELAPSE-API"
)

// Serve obeys the commands on its input, on the control plane's node. When that ends, clients go straight to the API
// server again.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	log.SetOutput(io.Discard) // net/http logs each connection that a client drops
	commands := json.NewDecoder(in)
	var first protocol.ProxyCommand
	if err := commands.Decode(&first); err != nil || first.Start == nil {
		return errors.Join(errors.New("the first command must be start"), err)
	}
	p := &proxy{
		upstream: &url.URL{Scheme: "https", Host: "127.0.0.1:6443"}, allWrites: first.Start.Writes,
		readsWatches: first.Start.ReadWatches, events: json.NewEncoder(out),
	}
	if err := p.listen(ctx); err != nil {
		return err
	}
	stack := protocol.StackOf(first.Start.Address)
	defer func() { _ = iptables(ctx, stack, undoRules) }() // the cluster is used for nothing else
	if err := iptables(ctx, stack, redirectRules(*first.Start)); err != nil {
		return err
	}
	// Clients connect again at once. Where the kernel cannot do this, the rules reset each connection at its next
	// packet.
	for _, source := range first.Start.Sources {
		_ = exec.CommandContext(ctx, "ss", "--kill", "sport", "=", ":6443", "dst", source.String()).Run()
	}
	p.emit(protocol.ProxyEvent{Done: true})
	return protocol.ReadEach(commands, func(command protocol.ProxyCommand) error {
		p.obey(command)
		return nil
	})
}

func (p *proxy) listen(ctx context.Context) error {
	serving, servingErr := tls.LoadX509KeyPair(pki+"apiserver.crt", pki+"apiserver.key")
	front, frontErr := tls.LoadX509KeyPair(pki+"front-proxy-client.crt", pki+"front-proxy-client.key")
	ca, caErr := os.ReadFile(pki + "ca.crt")
	listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", ":"+port)
	if err := errors.Join(servingErr, frontErr, caErr, listenErr); err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	all := transports{}
	for _, vouches := range []bool{false, true} {
		for _, upgrades := range []bool{false, true} {
			config := &tls.Config{RootCAs: roots, ServerName: "kubernetes"}
			if vouches {
				config.Certificates = []tls.Certificate{front}
			}
			all[way{vouches, upgrades}] = &http.Transport{
				TLSClientConfig: config, ForceAttemptHTTP2: !upgrades, DisableCompression: true,
			}
		}
	}
	p.transport = all
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{serving}, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven,
	}}
	go server.ServeTLS(listener, "", "") //nolint:errcheck // it ends with the process
	return nil
}

// way is how a request reaches the API server: with the front proxy's certificate or none, and over HTTP/1 for exec.
type way struct{ vouches, upgrades bool }

type transports map[way]http.RoundTripper

func (t transports) RoundTrip(r *http.Request) (*http.Response, error) {
	return t[way{r.Header.Get(remoteUser) != "", r.Header.Get("Upgrade") != ""}].RoundTrip(r)
}

// redirectRules leave out relapse's own requests, so that a fault never blinds the recorder.
func redirectRules(start protocol.ProxyStart) string {
	var nat, filter strings.Builder
	direct, service := start.Address.String(), protocol.StackOf(start.Address).API.String()
	for _, source := range start.Sources {
		for _, to := range []string{direct + " --dport 6443", service + " --dport 443"} {
			fmt.Fprintf(&nat, "-A %s -p tcp -s %s -d %s -j DNAT --to-destination %s\n",
				chain, source, to, net.JoinHostPort(direct, port))
		}
		fmt.Fprintf(&filter, "-A %s -p tcp -s %s --dport 6443 -j REJECT --reject-with tcp-reset\n", chain, source)
	}
	return fmt.Sprintf("*nat\n:%[1]s - [0:0]\n%[2]s-I PREROUTING -j %[1]s\n-I OUTPUT -j %[1]s\nCOMMIT\n"+
		"*filter\n:%[1]s - [0:0]\n%[3]s-I INPUT -j %[1]s\nCOMMIT\n", chain, &nat, &filter)
}

const undoRules = "*filter\n-D INPUT -j " + chain + "\n-F " + chain + "\n-X " + chain + "\nCOMMIT\n" +
	"*nat\n-D PREROUTING -j " + chain + "\n-D OUTPUT -j " + chain + "\n-F " + chain + "\n-X " + chain + "\nCOMMIT\n"

func iptables(ctx context.Context, stack protocol.Stack, rules string) error {
	restore := exec.CommandContext(ctx, stack.Iptables+"-restore", "--wait", "--noflush")
	restore.Stdin = strings.NewReader(rules)
	if output, err := restore.CombinedOutput(); err != nil {
		return fmt.Errorf("%s-restore: %w: %s", stack.Iptables, err, output)
	}
	return nil
}
