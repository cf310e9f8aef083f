package protocol

import (
	"path"
	"strings"
)

// UpgradeDir is where a node is handed the programs of the release that it is upgraded to.
const UpgradeDir = "/relapse"

// ProgramOf names the binary of a component.
func ProgramOf(component string) string {
	if strings.HasPrefix(component, "kube") {
		return component
	}
	return "kube-" + component
}

// ProgramPath is where a node has one of a release's binaries.
func ProgramPath(program string) string {
	if strings.HasPrefix(program, "kube-") {
		return path.Join(ControlPlaneBin, program)
	}
	return path.Join("/usr/bin", program)
}

// UpgradePrograms lists the binaries that are replaced with a component. The tools go with the first.
func UpgradePrograms(component string) []string {
	if component == "apiserver" {
		return []string{ProgramOf(component), "kubeadm", "kubectl"}
	}
	return []string{ProgramOf(component)}
}
