package apiproxy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// withOwner adds the workload of the pod that has made a request. A pod's name does not tell it: shop-operator-x
// may be of shop-operator or of shop.
func (p *proxy) withOwner(ctx context.Context, request protocol.APIRequest) (protocol.APIRequest, error) {
	name, isPod := strings.CutPrefix(request.Client, "pod/")
	if !isPod {
		return request, nil
	}
	// A later pod of the same name has another address.
	key := [3]string{request.ClientNamespace, name, request.Address}
	if owner, known := p.owners.Load(key); known {
		request.Owner = owner.(string)
		return request, nil
	}
	var err error
	if request.Owner, err = p.ownerOf(ctx, request.ClientNamespace, name); err == nil {
		p.owners.Store(key, request.Owner)
	}
	return request, err
}

func (p *proxy) ownerOf(ctx context.Context, namespace, name string) (string, error) {
	address := p.upstream.JoinPath("api/v1/namespaces", namespace, "pods", name)
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	get.Header.Set(remoteUser, "relapse")
	get.Header.Set(remoteGroup, "system:masters")
	response, err := p.transport.RoundTrip(get)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return "", nil
	} else if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("getting pod %s: %s", name, response.Status)
	}
	var pod struct{ Metadata podMetadata }
	err = json.NewDecoder(response.Body).Decode(&pod)
	return pod.Metadata.workload(), err
}

type podMetadata struct {
	Labels          map[string]string
	OwnerReferences []struct {
		Kind, Name string
		Controller bool
	}
}

func (m podMetadata) workload() string {
	for _, owner := range m.OwnerReferences {
		switch hash := m.Labels["pod-template-hash"]; {
		case !owner.Controller:
		case owner.Kind == "ReplicaSet" && hash != "":
			return "deployment/" + strings.TrimSuffix(owner.Name, "-"+hash)
		default:
			return strings.ToLower(owner.Kind) + "/" + owner.Name
		}
	}
	return ""
}
