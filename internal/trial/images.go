package trial

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

var pulledImage = regexp.MustCompile(`image "([^"]+)"`)

// noteBusybox notes each name under which a pod has got the stand-in. Only the kubelet knows them all.
func (t *Trial) noteBusybox(event *timeline.Event) {
	if event.Reason != "Pulled" || t.config.Scenario.Shares() && event.Namespace != t.env.Namespace {
		return
	}
	info, match := t.config.Cluster.Info(), pulledImage.FindStringSubmatch(event.Message)
	if match == nil || info.BusyboxStandIn == "" {
		return
	}
	version := scenario.BusyboxVersion(match[1])
	isLoaded := func(name string) bool { return scenario.BusyboxVersion(scenario.StoredImage(name)) == version }
	if version == "" || slices.ContainsFunc(info.Images, isLoaded) {
		return
	}
	note := fmt.Sprintf("busybox%s is stood in for by %s", version, info.BusyboxStandIn)
	if !slices.Contains(t.standIns, note) {
		t.standIns = append(t.standIns, note)
	}
}

var failedPull = regexp.MustCompile(`(?:Failed to pull image|Container image) "([^"]+)"(?::| is not present)`)

// missingImage turns a failed pull into an error at once, unless the scenario is about pulls.
func (t *Trial) missingImage(event *timeline.Event) error {
	s, match := t.config.Scenario, failedPull.FindStringSubmatch(event.Message)
	if match == nil || event.Namespace != t.env.Namespace && !slices.Contains(s.KeptNamespaces(), event.Namespace) ||
		s.AboutPulls() {
		return nil
	}
	if t.command != nil {
		return nil // its tests may not need the pod to run, and the judge notes the image if they fail
	}
	name, info := match[1], t.config.Cluster.Info()
	if registry, has := s.RegistryOf(name); has {
		return nil // the pod may lack the login, which is the scenario's to judge
	} else if registry != "" {
		return fmt.Errorf("the side container %s has no %s; list it under registry.images, with its tag",
			registry, name)
	}
	loaded := slices.ContainsFunc(info.Images, func(image string) bool { return scenario.SameImage(image, name) })
	switch atHand := scenario.BuiltInImage(name) || loaded; {
	case !info.Can.LoadImages:
		return fmt.Errorf("the cluster cannot get the image %s: %s", name, event.Message)
	case scenario.PinnedImage(name) && loaded:
		return fmt.Errorf("image %s starts by its digest only on containerd and with imagePullPolicy: IfNotPresent; "+
			"otherwise give the pod %s", name, scenario.StoredImage(name))
	case scenario.PinnedImage(name):
		return fmt.Errorf("image %s is not in the cluster, which has no network; "+
			"list it under `images`, digest and all", name)
	case atHand && strings.Contains(event.Message, "is not present"):
		return fmt.Errorf("image %s is pulled from the node's own store, which imagePullPolicy: Never forbids; "+
			"use IfNotPresent", name)
	case atHand:
		return nil // a fault may have made this pull fail, and the kubelet tries again
	case slices.ContainsFunc(s.FoundImages(), func(image scenario.FoundImage) bool { return image.Name == name }):
		return fmt.Errorf("image %s is not in the cluster, since the host's engine does not have it; check its name, "+
			"or build or pull it", name)
	case s.Generated:
		return fmt.Errorf("image %s is not in the cluster, "+
			"which has no network and gets only the images that the manifests name", name)
	}
	return fmt.Errorf("image %s is not in the cluster, which has no network; "+
		"list it under `images` to load it from the host's engine", name)
}
