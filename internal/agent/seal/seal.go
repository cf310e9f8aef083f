//go:build linux

// Package seal finds a container's network, and cuts a side container off from all others.
package seal

import (
	"context"
	"fmt"
	"net"
	"os/exec"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
	"github.com/relapse-project/relapse/internal/agent/tracer"
)

// Link describes the container's one interface, in one stack.
type Link struct {
	Subnet  *net.IPNet
	Gateway net.IP
	MTU     int
	// linkLocal is the route by which IPv6 reaches the host without any gateway.
	linkLocal *netlink.Route
}

// Inspect reads eth0's subnet and default route.
func Inspect(stack protocol.Stack) (Link, error) {
	link, err := inspect(stack)
	if err == nil && (link.Gateway == nil || link.Subnet == nil) {
		err = fmt.Errorf("eth0 has no %s subnet and gateway", stack.Name)
	}
	return link, err
}

func inspect(stack protocol.Stack) (Link, error) {
	eth0, err := netlink.LinkByName("eth0")
	if err != nil {
		return Link{}, fmt.Errorf("finding eth0: %w", err)
	}
	family := netlink.FAMILY_V4
	if stack == protocol.IPv6 {
		family = netlink.FAMILY_V6
	}
	routes, err := netlink.RouteList(eth0, family)
	if err != nil {
		return Link{}, fmt.Errorf("listing routes: %w", err)
	}
	link := Link{MTU: eth0.Attrs().MTU}
	for _, route := range routes {
		switch {
		case route.Gw != nil:
			link.Gateway = route.Gw
		case stack == protocol.IPv6 && route.Dst.IP.IsLinkLocalUnicast():
			link.linkLocal = &route
		default:
			link.Subnet = route.Dst
		}
	}
	return link, nil
}

// closeWaysOut leaves only the routes to the other containers.
func (l Link) closeWaysOut() error {
	bits := 8 * len(l.Subnet.Mask)
	for _, destination := range []*net.IPNet{
		{IP: make(net.IP, bits/8), Mask: net.CIDRMask(0, bits)},
		{IP: l.Gateway, Mask: net.CIDRMask(bits, bits)},
	} {
		if err := netlink.RouteReplace(&netlink.Route{Dst: destination, Type: unix.RTN_UNREACHABLE}); err != nil {
			return fmt.Errorf("closing the route to %s: %w", destination, err)
		}
	}
	if l.linkLocal == nil {
		return nil
	}
	if err := netlink.RouteDel(l.linkLocal); err != nil {
		return fmt.Errorf("closing the route to %s: %w", l.linkLocal.Dst, err)
	}
	return nil
}

// Exec is a side container's entrypoint: it leaves no way out of the subnets, then becomes command.
// Routes do it, because the image may have no iptables.
func Exec(ctx context.Context, command []string) error {
	stacks := []protocol.Stack{protocol.IPv4}
	// A kernel without IPv6 has no routes of it to list.
	if link, err := inspect(protocol.IPv6); err == nil && link.Subnet != nil && link.Subnet.IP.To4() == nil {
		stacks = append(stacks, protocol.IPv6)
	}
	for _, stack := range stacks {
		link, err := Inspect(stack)
		if err != nil {
			return err
		}
		if err := link.closeWaysOut(); err != nil {
			return err
		}
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return tracer.Own.Boot(ctx, program, command)
}
