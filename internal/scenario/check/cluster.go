package check

import (
	"maps"
	"net/netip"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkNodes() {
	controlPlanes := v.Cluster.ControlPlanes()
	for i, node := range v.Cluster.Nodes {
		if (i < controlPlanes) != (node.Role == "control-plane") {
			v.Addf(node.Line, "the control-plane nodes must come first, and there must be one")
		}
		if v.checkVersion(node.LineOf("kubernetes"), node.Kubernetes); i < controlPlanes && node.Kubernetes != "" {
			v.Addf(node.LineOf("kubernetes"),
				"the control plane runs the case's release; set kubernetes on the case or on a worker")
		}
	}
	if len(v.Cluster.Nodes) > 16 {
		v.Addf(v.Cluster.LineOf("nodes"), "there are more than the limit of 16 nodes")
	}
}

func (v validator) checkRuntimes() {
	if v.Case.Runtime != "" {
		v.add(v.Case.LineOf("runtime"), scenario.CheckRuntime(v.Case.Runtime))
	} else {
		v.add(v.Cluster.LineOf("runtime"), scenario.CheckRuntime(v.Cluster.Runtime))
	}
	for _, node := range v.Cluster.Nodes {
		v.add(node.LineOf("runtime"), scenario.CheckRuntime(node.Runtime))
	}
}

var componentFlag = regexp.MustCompile(`^(--[A-Za-z][\w.-]*)(=.*)?$`)

func (v validator) checkFlags() {
	flags := v.Cluster.Flags
	all := flags.ByComponent()
	for _, component := range slices.Sorted(maps.Keys(all)) {
		seen, line := map[string]bool{}, flags.LineOf(component)
		for _, flag := range all[component] {
			match := componentFlag.FindStringSubmatch(flag)
			switch {
			case match == nil:
				v.Addf(line, "%q is not a flag; write it like --name=value, in quotes if the value has a comma", flag)
			case seen[match[1]]:
				v.Addf(line, "%s is given twice, and kubeadm keeps only one; join the values with a comma", match[1])
			case component == scenario.KubeProxy && strings.ContainsAny(flag, " \t\"'\\$"):
				v.Addf(line, "a flag of kube-proxy cannot have spaces, quotes, \\ or $; remove them from %q", flag)
			default:
				seen[match[1]] = true
			}
		}
	}
	if services := v.Cluster.Services; len(flags.KubeProxy) > 0 && services != nil && !*services {
		v.Addf(flags.LineOf(scenario.KubeProxy),
			"kube-proxy does not run with `services: false`; remove one of the two")
	}
}

func (v validator) checkUpgradeFrom() {
	from, line := v.Cluster.UpgradeFrom, v.Cluster.LineOf("upgradeFrom")
	if from == "" {
		return
	}
	if _, err := release.ParseVersion(from); err != nil && from != scenario.Previous {
		v.Addf(line, "upgradeFrom cannot be %q; write previous, or a release such as 1.33.4", from)
	}
	upgrades := slices.ContainsFunc(v.Steps, func(s scenario.Step) bool { return s.Upgrade != nil })
	finishes := slices.ContainsFunc(v.Steps,
		func(s scenario.Step) bool { return s.Upgrade != nil && s.Upgrade.To == "" })
	switch {
	case v.Case.IsControl():
	case !upgrades:
		v.Addf(line,
			"no step upgrades the cluster, so the verdict would be about the old release; add `- upgrade: all`")
	case !finishes:
		v.Addf(line, "each upgrade has a `to`, so the verdict may be about an earlier release; remove it from the last")
	}
}

func (v validator) sidecarNames() []string {
	var names []string
	for _, sidecar := range v.Sidecars {
		names = append(names, sidecar.Name)
	}
	return names
}

func (v validator) checkSidecars() {
	for i, sidecar := range v.Sidecars {
		v.checkName(sidecar.Line, sidecar.Name)
		if slices.Contains(v.sidecarNames()[:i], sidecar.Name) {
			v.Addf(sidecar.Line, "two side containers are named %q; rename one", sidecar.Name)
		}
		if sidecar.Port < 0 || sidecar.Port > 65535 {
			v.Addf(sidecar.LineOf("port"), "port must be from 1 to 65535")
		}
		kinds := slices.DeleteFunc(
			[]bool{sidecar.NFS != nil, sidecar.Host != "", sidecar.Image != "", sidecar.Registry != nil},
			func(set bool) bool { return !set })
		switch {
		case len(kinds) != 1:
			v.Addf(sidecar.Line, "a side container needs exactly one of nfs, registry, host and image")
		case sidecar.Image != "":
			v.checkImage(sidecar.LineOf("image"), sidecar.Image)
		case len(sidecar.Command) > 0:
			v.Addf(sidecar.LineOf("command"), "command goes only with image")
		case sidecar.Registry != nil:
			v.checkRegistry(sidecar)
		case sidecar.NFS != nil:
			for _, export := range sidecar.NFS.Exports {
				v.checkExport(export)
			}
		}
	}
}

var exportPath = regexp.MustCompile(`^/exports/[\w./-]+$`)

func (v validator) checkExport(export scenario.Export) {
	if !exportPath.MatchString(export.Path) || path.Clean(export.Path) != export.Path {
		v.Addf(export.LineOf("path"),
			"%q cannot be exported; use a plain folder name under /exports, like /exports/data", export.Path)
	}
	for _, client := range export.Clients {
		_, notAddress := netip.ParseAddr(client)
		if _, notRange := netip.ParsePrefix(client); notAddress != nil && notRange != nil && client != "*" &&
			!scenario.HasVariable(client) {
			v.Addf(export.LineOf("clients"), "%q is not a client; write an address, a range or ((node.NAME.ip))",
				client)
		}
	}
	for name := range export.Files {
		if !filepath.IsLocal(name) {
			v.Addf(export.LineOf("files"), "%q is outside the export; use a relative name", name)
		}
	}
}
