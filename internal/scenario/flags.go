package scenario

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Flags are added to the command lines of components.
type Flags struct {
	APIServer         []string `yaml:"apiserver"`
	ControllerManager []string `yaml:"controller-manager"`
	Scheduler         []string `yaml:"scheduler"`
	KubeProxy         []string `yaml:"kube-proxy" doc:"They turn services on."`
	Position
}

// ByComponent has the components that get any.
func (f Flags) ByComponent() map[string][]string {
	all := map[string][]string{
		"apiserver": f.APIServer, "controller-manager": f.ControllerManager, "scheduler": f.Scheduler, KubeProxy: f.KubeProxy,
	}
	maps.DeleteFunc(all, func(_ string, flags []string) bool { return len(flags) == 0 })
	return all
}

var componentFlag = regexp.MustCompile(`^(--[A-Za-z][\w.-]*)(=.*)?$`)

func (v validator) checkFlags() {
	flags := v.Cluster.Flags
	all := flags.ByComponent()
	for _, component := range slices.Sorted(maps.Keys(all)) {
		seen, line := map[string]bool{}, flags.of(component)
		for _, flag := range all[component] {
			match := componentFlag.FindStringSubmatch(flag)
			switch {
			case match == nil:
				v.addf(line, "%q is not a flag; write it like --name=value, in quotes if the value has a comma", flag)
			case seen[match[1]]:
				v.addf(line, "%s is given twice, and kubeadm keeps only one; join the values with a comma", match[1])
			case component == KubeProxy && strings.ContainsAny(flag, " \t\"'\\$"):
				v.addf(line, "a flag of kube-proxy cannot have spaces, quotes, \\ or $; remove them from %q", flag)
			default:
				seen[match[1]] = true
			}
		}
	}
	if services := v.Cluster.Services; len(flags.KubeProxy) > 0 && services != nil && !*services {
		v.addf(flags.of(KubeProxy), "kube-proxy does not run with `services: false`; remove one of the two")
	}
}
