package kind

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"text/template"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/backend/kind/image"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/progress"
	"github.com/relapse-project/relapse/internal/scenario"
)

//go:embed dns.yaml
var dnsManifests string

// startServices runs kube-proxy and CoreDNS, and waits until a name
// resolves through its Service on every node. dnsImage is the folder from image.Builder.CoreDNS.
func (c *Cluster) startServices(ctx context.Context, dnsImage string) error {
	if err := c.loadImages(ctx, dnsImage); err != nil {
		return err
	}
	defer progress.Busyf(ctx, "starting kube-proxy and CoreDNS")()
	watched := map[string][]string{}
	if flags := c.plan.proxyFlags(); len(flags) > 0 {
		watched[scenario.KubeProxy] = flags
	}
	return c.unlessRejected(ctx, watched,
		func(ctx context.Context) error { return c.whileProgressing(ctx, c.awaitServices) })
}

func (c *Cluster) awaitServices(ctx context.Context) error {
	patience := fmt.Sprint(c.site.Engine.Stretch(time.Second).Seconds())
	if err := errors.Join(c.startProxy(ctx), c.applyDNS(ctx)); err != nil {
		return err
	}
	return kube.Poll(ctx, 200*time.Millisecond, func() error {
		if err := errors.Join(c.checkAPIEndpoint(ctx), c.checkDNSReplicas(ctx)); err != nil {
			return err
		}
		return c.eachNode(func(_ int, node *Node) error {
			lookUp := c.shape.IPFamily.Primary().LookUp("kubernetes.default.svc.cluster.local")
			_, err := node.Run(ctx, append([]string{"timeout", patience}, lookUp...)...)
			return err
		})
	})
}

func (c *Cluster) startProxy(ctx context.Context) error {
	if c.shape.Foreign {
		return nil // kubeadm has deployed the image's own
	}
	admin, err := c.nodes[0].Run(ctx, "cat", protocol.AdminKubeconfig)
	if err != nil {
		return err
	}
	flags := c.plan.proxyFlags()
	if c.shape.IPFamily.HasIPv6() {
		flags = slices.Insert(flags, 0, "--cluster-cidr="+podSubnets(c.shape.IPFamily))
	}
	return c.eachNode(func(_ int, node *Node) error {
		err := node.WriteFile(ctx, "/etc/kubernetes/kube-proxy.conf", admin)
		if err == nil && len(flags) > 0 {
			err = node.WriteFile(ctx, "/etc/default/kube-proxy", "KUBE_PROXY_EXTRA_ARGS="+strings.Join(flags, " ")+"\n")
		}
		if err == nil {
			_, err = node.Run(ctx, "systemctl", "enable", "--now", "--no-reload", "kube-proxy")
		}
		return err
	})
}

func (c *Cluster) applyDNS(ctx context.Context) error {
	values := struct {
		Image, APIHost           string
		ServiceIP, APIAddress    netip.Addr
		EndpointSlices, Balanced bool
	}{
		image.CoreDNSImage, c.shape.apiHost(), c.shape.IPFamily.Primary().DNS, c.nodes[0].Address,
		c.shape.Version.Minor >= 21, c.shape.balanced(),
	}
	if c.balancer != nil {
		values.APIAddress = c.balancer.addresses.Address
	}
	var manifests strings.Builder
	if err := template.Must(template.New("dns").Parse(dnsManifests)).Execute(&manifests, values); err != nil {
		return err
	}
	return c.api.ApplyYAML(ctx, manifests.String())
}

// checkDNSReplicas fails until each of several control-plane nodes has its CoreDNS.
func (c *Cluster) checkDNSReplicas(ctx context.Context) error {
	if !c.shape.balanced() {
		return nil
	}
	var dns appsv1.Deployment
	err := c.api.Get(ctx, "/apis/apps/v1/namespaces/kube-system/deployments/coredns", &dns)
	if ready := int(dns.Status.ReadyReplicas); err == nil && ready < c.shape.ControlPlanes {
		return fmt.Errorf("CoreDNS runs on %d of %d nodes", ready, c.shape.ControlPlanes)
	}
	return err
}

// checkAPIEndpoint fails while the `kubernetes` Service still leads to an address in the snapshot.
func (c *Cluster) checkAPIEndpoint(ctx context.Context) error {
	var endpoints struct {
		Subsets []struct{ Addresses []struct{ IP netip.Addr } }
	}
	if err := c.api.Get(ctx, "/api/v1/namespaces/default/endpoints/kubernetes", &endpoints); err != nil {
		return err
	}
	listed, servers := sets.New[netip.Addr](), sets.New[netip.Addr]()
	for _, subset := range endpoints.Subsets {
		for _, address := range subset.Addresses {
			listed.Insert(address.IP)
		}
	}
	for _, node := range c.controlPlanes() {
		servers.Insert(node.Address)
	}
	if !listed.Equal(servers) {
		return fmt.Errorf("the kubernetes Service leads to %v, not to %v",
			listed.UnsortedList(), servers.UnsortedList())
	}
	return nil
}
