//go:build linux

package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// etcdGateway is the JSON side of this node's etcd. Its own client library would double the agent.
type etcdGateway struct {
	url    string
	client *http.Client
}

type keyRange struct {
	From []byte `json:"key"`
	To   []byte `json:"range_end,omitempty"`
}

// localEtcd has TLS only in a cluster with several members, since kubeadm needs that to join them.
func localEtcd(spec protocol.NodeSpec) (etcdGateway, error) {
	if !spec.Balanced() {
		return etcdGateway{"http://127.0.0.1:2379/v3/", probeClient}, nil
	}
	const pki = "/etc/kubernetes/pki/etcd/"
	pair, err := tls.LoadX509KeyPair(pki+"healthcheck-client.crt", pki+"healthcheck-client.key")
	if err != nil {
		return etcdGateway{}, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(readText(pki + "ca.crt")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
	return etcdGateway{"https://127.0.0.1:2379/v3/", client}, nil
}

// call decodes the answer, unless into is nil.
func (g etcdGateway) call(ctx context.Context, path string, request, into any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := g.client.Do(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("etcd answers %s with %s: %s", path, response.Status, answer)
	case into == nil:
		return nil
	}
	return json.Unmarshal(answer, into)
}

// NameEtcdPeers has etcd's members know each other by host name, where kubeadm has entered addresses. They then find
// each other in a cluster that starts from a snapshot.
func NameEtcdPeers(ctx context.Context) error {
	spec, err := ownSpec()
	if err != nil {
		return err
	}
	etcd, err := localEtcd(spec)
	if err != nil {
		return err
	}
	type member struct {
		ID       string   `json:"ID"`
		Name     string   `json:"name,omitempty"`
		PeerURLs []string `json:"peerURLs"`
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var list struct{ Members []member }
	if err := etcd.call(ctx, "cluster/member/list", struct{}{}, &list); err != nil {
		return err
	}
	for _, m := range list.Members {
		if !protocol.IsControlPlane(m.Name) {
			return fmt.Errorf("etcd's member %s has not started", m.ID)
		}
		named := member{ID: m.ID, PeerURLs: []string{"https://" + m.Name + ":2380"}}
		if err := etcd.call(ctx, "cluster/member/update", named, nil); err != nil {
			return err
		}
	}
	return nil
}
