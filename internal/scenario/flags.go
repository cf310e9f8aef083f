package scenario

import "maps"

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
		"apiserver": f.APIServer, "controller-manager": f.ControllerManager, "scheduler": f.Scheduler,
		KubeProxy: f.KubeProxy,
	}
	maps.DeleteFunc(all, func(_ string, flags []string) bool { return len(flags) == 0 })
	return all
}
