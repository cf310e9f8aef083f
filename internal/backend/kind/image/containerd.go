package image

func (b Builder) containerd2(node *recipe) *recipe {
	programs := &recipe{
		name: "containerd2-package", doing: "fetching containerd 2", parents: map[string]*recipe{"DEBIAN": b.debian()},
	}
	return &recipe{
		name: "containerd2", doing: "building the containerd 2 node image for " + node.label, label: node.label,
		parents: map[string]*recipe{"NODE": node, "PACKAGE": programs},
	}
}
