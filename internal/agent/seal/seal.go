//go:build linux

// Package seal finds a container's network, and cuts a side container off from all others.
package seal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/tracer"
)

// Link describes the container's one interface.
type Link struct {
	Subnet  *net.IPNet
	Gateway net.IP
	MTU     int
}

// Inspect reads eth0's subnet and default route.
func Inspect() (Link, error) {
	eth0, err := netlink.LinkByName("eth0")
	if err != nil {
		return Link{}, fmt.Errorf("finding eth0: %w", err)
	}
	routes, err := netlink.RouteList(eth0, netlink.FAMILY_V4)
	if err != nil {
		return Link{}, fmt.Errorf("listing routes: %w", err)
	}
	link := Link{MTU: eth0.Attrs().MTU}
	for _, route := range routes {
		if route.Gw != nil {
			link.Gateway = route.Gw
		} else {
			link.Subnet = route.Dst
		}
	}
	if link.Gateway == nil || link.Subnet == nil {
		return Link{}, errors.New("eth0 has no IPv4 subnet and gateway")
	}
	return link, nil
}

// Exec is a side container's entrypoint: it leaves no way out of the subnet, then becomes command.
// Routes do it, because the image may have no iptables.
func Exec(ctx context.Context, command []string) error {
	link, err := Inspect()
	if err != nil {
		return err
	}
	for _, destination := range []*net.IPNet{
		{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)},
		{IP: link.Gateway, Mask: net.CIDRMask(32, 32)},
	} {
		if err := netlink.RouteReplace(&netlink.Route{Dst: destination, Type: unix.RTN_UNREACHABLE}); err != nil {
			return fmt.Errorf("closing the route to %s: %w", destination, err)
		}
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return tracer.Own.Boot(ctx, program, command)
}
