package suite

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/relapse-project/relapse/internal/redact"
)

// relay counts a command's connections to the API server, which is the witness that it used this cluster.
// It passes bytes on, so TLS runs from end to end.
type relay struct {
	count     atomic.Int64
	connected chan struct{}

	stop    context.CancelFunc
	working sync.WaitGroup
}

// relayTo listens on loopback, and writes the command's kubeconfig, whose names are those that kind would give.
func relayTo(ctx context.Context, place Place, secrets *redact.Redactor) (*relay, error) {
	config, err := clientcmd.LoadFromFile(place.Admin)
	if err == nil {
		err = api.MinifyConfig(config)
	}
	if err != nil {
		return nil, err
	}
	current := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	secrets.Learn(string(user.ClientKeyData))
	server, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	cluster.Server = server.Scheme + "://" + listener.Addr().String()
	name := place.Context
	err = clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: place.Namespace}},
		Clusters:       map[string]*api.Cluster{name: cluster},
		AuthInfos:      map[string]*api.AuthInfo{name: user},
	}, place.Kubeconfig)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	r := &relay{connected: make(chan struct{})}
	// After Ctrl-C, the command may still need its cluster to clean up.
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { listener.Close() })
	r.working.Go(func() { r.serve(ctx, listener, server.Host) })
	return r, nil
}

func (r *relay) serve(ctx context.Context, listener net.Listener, address string) {
	for ctx.Err() == nil {
		client, err := listener.Accept()
		if err != nil {
			continue
		}
		if r.count.Add(1) == 1 {
			close(r.connected)
		}
		r.working.Go(func() { r.pass(ctx, client, address) })
	}
}

// pass ends as soon as either side does.
func (r *relay) pass(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, done := context.WithCancel(ctx)
	defer done()
	for _, way := range [][2]net.Conn{{server, client}, {client, server}} {
		r.working.Go(func() {
			defer done()
			_, _ = io.Copy(way[0], way[1]) // each side learns of a failure when it is closed
		})
	}
	<-ctx.Done()
}

func (r *relay) close() {
	r.stop()
	r.working.Wait()
}
