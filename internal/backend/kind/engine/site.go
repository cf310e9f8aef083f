package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/cache"
	"github.com/relapse-project/relapse/internal/failure"
)

const ownerLabel = "relapse.cache"

// Site is one cluster's network, the containers on it and its folder. The network is made first
// and removed last, and its label and a file lock say whose it is, so that what a killed command
// left can be told from what a running one is using.
type Site struct {
	Engine *Engine
	// Name is that of the network, and starts that of each container.
	Name   string
	unlock func()
}

// NewSite creates a network that this process owns.
func (e *Engine) NewSite(ctx context.Context, family protocol.IPFamily) (*Site, error) {
	site, ok := e.ClaimSite(protocol.ManagedPrefix + cache.NewID())
	if !ok {
		return nil, fmt.Errorf("cannot take a lock in %s", e.Cache.Dir)
	}
	err := os.MkdirAll(site.Dir(), 0o700)
	if err == nil {
		creating, done := e.Creating(ctx)
		defer done()
		_, err = e.API.NetworkCreate(creating, site.Name, e.networkOptions(family))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("creating the cluster's network: %w", err), site.Remove(ctx))
	}
	return site, nil
}

func (e *Engine) networkOptions(family protocol.IPFamily) client.NetworkCreateOptions {
	options := client.NetworkCreateOptions{
		Driver: "bridge", EnableIPv6: new(family.HasIPv6()), Labels: map[string]string{ownerLabel: e.Cache.ID},
	}
	if family.HasIPv6() { // Docker before 27 has no pool of such subnets
		options.IPAM = &network.IPAM{Config: []network.IPAMConfig{{Subnet: uniqueLocalSubnet()}}}
	}
	// The seal is inside each container. This is a second one, which Podman has no option for.
	if !e.Podman {
		options.Options = map[string]string{"com.docker.network.bridge.enable_ip_masquerade": "false"}
	}
	return options
}

// uniqueLocalSubnet is private, and too unlikely to be another network's to look.
func uniqueLocalSubnet() netip.Prefix {
	address := [16]byte{0xfd}
	_, _ = rand.Read(address[1:8]) // it never fails
	return netip.PrefixFrom(netip.AddrFrom16(address), 64)
}

// ClaimSite takes a site that no running command owns.
func (e *Engine) ClaimSite(name string) (*Site, bool) {
	unlock, ok := e.Cache.TryLock(name)
	return &Site{Engine: e, Name: name, unlock: unlock}, ok
}

// Sites lists the names of this cache's sites.
func (e *Engine) Sites(ctx context.Context) ([]string, error) {
	networks, err := e.API.NetworkList(ctx,
		client.NetworkListOptions{Filters: client.Filters{}.Add("label", ownerLabel+"="+e.Cache.ID)})
	if err != nil {
		return nil, fmt.Errorf("listing networks: %w", err)
	}
	var names []string
	for _, network := range networks.Items {
		names = append(names, network.Name)
	}
	return names, nil
}

// Sweep removes the sites that no running command owns; those left on purpose only if kept is set.
func (e *Engine) Sweep(ctx context.Context, kept bool) (removed, busy []string, err error) {
	e.Cache.SweepTemp()
	e.sweepTrails(ctx)
	names, err := e.Sites(ctx)
	for _, name := range names {
		site, ok := e.ClaimSite(name)
		switch {
		case !ok:
			busy = append(busy, name)
		case site.Kept() && !kept:
			site.unlock()
		default:
			err = errors.Join(err, site.Remove(ctx))
			removed = append(removed, name)
		}
	}
	return removed, busy, err
}

// RemoveSites removes the named sites, or none of them if one is not there or a running command owns it.
func (e *Engine) RemoveSites(ctx context.Context, names []string) error {
	known, err := e.Sites(ctx)
	if err != nil {
		return err
	}
	var sites []*Site
	for _, name := range names {
		if !slices.Contains(known, name) {
			return NoSuchSite(name, known)
		}
		site, free := e.ClaimSite(name)
		if !free {
			return failure.Inputf("a running command uses the cluster %s; end that command first", name)
		}
		defer site.Release() // which does nothing once it is removed
		sites = append(sites, site)
	}
	for _, site := range sites {
		err = errors.Join(err, site.Remove(ctx))
	}
	return err
}

// NoSuchSite refuses a name, and lists the known ones.
func NoSuchSite(name string, known []string) error {
	if len(known) == 0 {
		return failure.Inputf("there is no cluster %q; relapse has none up", name)
	}
	list := strings.Join(slices.Sorted(slices.Values(known)), ", ")
	return failure.Inputf("there is no cluster %q; relapse has these up: %s", name, list)
}

// Dir is the site's private folder.
func (s *Site) Dir() string { return s.Engine.Cache.Path("clusters", s.Name) }

// Container returns the site's container with that short name.
func (s *Site) Container(name string) Container {
	return Container{Engine: s.Engine, Name: s.Name + "-" + name}
}

func (s *Site) keptPath() string { return s.Dir() + "/kept" }

// Kept says whether the site was left on purpose.
func (s *Site) Kept() bool {
	_, err := os.Stat(s.keptPath())
	return err == nil
}

// Keep leaves the site up after this command, until `relapse clean`.
func (s *Site) Keep() error {
	defer s.unlock()
	return os.WriteFile(s.keptPath(), nil, 0o600)
}

// Resume takes a kept site back into use, so that it is swept if this command dies.
func (s *Site) Resume() error { return os.Remove(s.keptPath()) }

// Release gives up a claim and changes nothing.
func (s *Site) Release() { s.unlock() }

// Remove removes the containers, their volumes, the network and the folder, even if ctx has ended.
func (s *Site) Remove(ctx context.Context) error {
	defer s.unlock()
	ctx, cancel := s.Engine.withGracePeriod(ctx, removeGrace)
	defer cancel()
	// An interrupted kind may have had one more container on its way.
	var err error
	for range 3 {
		if err = s.removeContainers(ctx); err == nil {
			err = s.removeVolumes(ctx)
		}
		if err == nil {
			_, err = s.Engine.API.NetworkRemove(ctx, s.Name, client.NetworkRemoveOptions{})
		}
		if err == nil || errdefs.IsNotFound(err) {
			s.Engine.Cache.ForgetLock(s.Name)
			return errors.Join(s.removeContainers(ctx), os.RemoveAll(s.Dir()))
		}
	}
	return fmt.Errorf("removing %s: %w; `relapse clean` tries again", s.Name, err)
}

// Containers lists the site's containers.
func (s *Site) Containers(ctx context.Context, options client.ContainerListOptions) ([]container.Summary, error) {
	// Docker matches a name with its leading slash, and Podman without.
	options.Filters = client.Filters{}.Add("name", "^/"+s.Name+"-").Add("name", "^"+s.Name+"-")
	list, err := s.Engine.API.ContainerList(ctx, options)
	return list.Items, err
}

// removeContainers takes nodes before side containers: a node that has lost its NFS server hangs.
func (s *Site) removeContainers(ctx context.Context) error {
	containers, err := s.Containers(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return err
	}
	for _, sidecars := range []bool{false, true} {
		var group errgroup.Group
		for _, item := range containers {
			if strings.HasPrefix(item.Names[0], "/"+s.Container(SidecarPrefix).Name) != sidecars {
				continue
			}
			group.Go(func() error {
				// Podman would first wait ten seconds for it to stop. It may not be running.
				if s.Engine.Podman {
					_, _ = s.Engine.API.ContainerKill(ctx, item.ID, client.ContainerKillOptions{Signal: "SIGKILL"})
				}
				defer time.AfterFunc(3*time.Second, func() { thaw(item.ID) }).Stop()
				options := client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}
				_, err := s.Engine.API.ContainerRemove(ctx, item.ID, options)
				if errdefs.IsNotFound(err) {
					return nil
				}
				return err
			})
		}
		err = errors.Join(err, group.Wait())
	}
	return err
}

// removeVolumes removes the volumes that nodes have under Podman. They outlive their containers,
// and kind labels each with its node's name.
func (s *Site) removeVolumes(ctx context.Context) error {
	if !s.Engine.Podman {
		return nil
	}
	list, err := s.Engine.API.VolumeList(ctx, client.VolumeListOptions{})
	if err != nil {
		return err
	}
	for _, volume := range list.Items {
		for label := range volume.Labels {
			if strings.HasPrefix(label, s.Name+"-") {
				_, removeErr := s.Engine.API.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{})
				err = errors.Join(err, removeErr)
			}
		}
	}
	return err
}

// SidecarPrefix starts the short name of a side container.
const SidecarPrefix = "sidecar-"
