package protocol

import (
	"fmt"
	"net/netip"
	"slices"
)

// IPFamily says which addresses a cluster's pods and Services have.
type IPFamily string

// The families. A dual-stack cluster prefers IPv4.
const (
	IPv4Only  IPFamily = ""
	IPv6Only  IPFamily = "ipv6"
	DualStack IPFamily = "dual"
)

// HasIPv6 says whether anything in the cluster has such an address.
func (f IPFamily) HasIPv6() bool { return f != IPv4Only }

// Stacks are those of pods and Services, the primary one first.
func (f IPFamily) Stacks() []Stack {
	if f == IPv6Only {
		return []Stack{IPv6}
	}
	return f.NodeStacks()
}

// Primary is the stack of the API server and of DNS.
func (f IPFamily) Primary() Stack { return f.Stacks()[0] }

// NodeStacks are those of the engine's network. That always has IPv4, by which the API server's port is published.
func (f IPFamily) NodeStacks() []Stack {
	if f.HasIPv6() {
		return []Stack{IPv4, IPv6}
	}
	return []Stack{IPv4}
}

// Stack is what a cluster has for one version of IP.
type Stack struct {
	// Name is as conntrack has it, and Iptables is the command for its rules.
	Name, Iptables string
	// Pods holds the pod ranges of all nodes.
	Pods, Services netip.Prefix
	// API and DNS are the cluster IPs of those two, if the stack is the primary one.
	API, DNS netip.Addr

	podRange, addressRecord string
}

// The ranges are kind's own.
var (
	IPv4 = Stack{
		Name: "ipv4", Iptables: "iptables", podRange: "10.244.%d.0/24", addressRecord: "a",
		Pods: netip.MustParsePrefix("10.244.0.0/16"), Services: netip.MustParsePrefix("10.96.0.0/16"),
		API: netip.MustParseAddr("10.96.0.1"), DNS: netip.MustParseAddr("10.96.0.10"),
	}
	IPv6 = Stack{
		Name: "ipv6", Iptables: "ip6tables", podRange: "fd00:10:244:%x::/64", addressRecord: "aaaa",
		Pods: netip.MustParsePrefix("fd00:10:244::/56"), Services: netip.MustParsePrefix("fd00:10:96::/112"),
		API: netip.MustParseAddr("fd00:10:96::1"), DNS: netip.MustParseAddr("fd00:10:96::a"),
	}
)

// StackOf is the stack of an address.
func StackOf(address netip.Addr) Stack {
	if address.Is6() {
		return IPv6
	}
	return IPv4
}

// Has says whether an address is of this version of IP.
func (s Stack) Has(address netip.Addr) bool { return address.BitLen() == s.API.BitLen() }

// PodRange is the pod range of the node at index in NodeSpec.Nodes.
func (s Stack) PodRange(index int) netip.Prefix {
	return netip.MustParsePrefix(fmt.Sprintf(s.podRange, index))
}

// LookUp is a command for a node, which fails unless the cluster's DNS has an address for a name.
func (s Stack) LookUp(name string) []string {
	return []string{"/relapse/busybox", "nslookup", "-type=" + s.addressRecord, name, s.DNS.String()}
}

// NeighbourRules pick IPv6's neighbour discovery. It does the work of ARP, which no rule of iptables ever sees.
func (s Stack) NeighbourRules() (conditions []string) {
	if s != IPv6 {
		return nil
	}
	// After the solicitation and the advertisement come the reports by which a bridge learns who listens for them.
	for _, kind := range []int{135, 136, 131, 132, 143} {
		conditions = append(conditions, fmt.Sprint("-p ipv6-icmp --icmpv6-type ", kind))
	}
	return conditions
}

// Addresses are those of a node or a side container.
type Addresses struct {
	// Address is of the cluster's primary stack. Other is set if the network has both.
	Address netip.Addr `json:"address"`
	Other   netip.Addr `json:"other,omitzero"`
}

// AddressesOf picks those that a container has in a cluster of the family.
func (f IPFamily) AddressesOf(v4, v6 netip.Addr) Addresses {
	switch f {
	case IPv6Only:
		return Addresses{Address: v6, Other: v4}
	case DualStack:
		return Addresses{Address: v4, Other: v6}
	default:
		return Addresses{Address: v4}
	}
}

// AddressIn is not valid if the container has none in that stack.
func (a Addresses) AddressIn(s Stack) netip.Addr {
	if s.Has(a.Address) {
		return a.Address
	}
	return a.Other
}

// AllAddresses has the primary one first.
func (a Addresses) AllAddresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{a.Address, a.Other}, func(one netip.Addr) bool { return !one.IsValid() })
}
