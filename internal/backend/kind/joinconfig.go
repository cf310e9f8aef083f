package kind

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// joiner is a control-plane node that is not the first.
type joiner struct {
	*Node
	shape NodeShape
	// takesPods is set in a cluster with no worker.
	takesPods bool
}

// joinConfig makes kind's configuration of kubeadm for the first control-plane node into that of another.
func joinConfig(first string, node joiner) (string, error) {
	for documents := yaml.NewDecoder(strings.NewReader(first)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return "", errors.New("kind has written no JoinConfiguration")
		} else if err != nil {
			return "", fmt.Errorf("reading kubeadm's configuration: %w", err)
		}
		if root := document.Content[0]; scenario.Child(root, "kind").Value == "JoinConfiguration" {
			node.fit(root)
			text, err := yaml.Marshal(root)
			return string(text), err
		}
	}
}

func (j joiner) fit(join *yaml.Node) {
	endpoint := scenario.Child(scenario.Child(join, "controlPlane"), "localAPIEndpoint")
	scenario.SetChild(endpoint, "advertiseAddress", scenario.Encode(j.Address.String()))
	registration := scenario.Child(join, "nodeRegistration")
	scenario.SetChild(registration, "name", scenario.Encode(j.NodeName))
	scenario.SetChild(registration, "criSocket", scenario.Encode(j.shape.criSocket()))
	if j.takesPods {
		scenario.SetChild(registration, "taints", scenario.Encode([]string{}))
	}
	var addresses, labels []string
	for _, address := range j.AllAddresses() {
		addresses = append(addresses, address.String())
	}
	for _, key := range slices.Sorted(maps.Keys(j.shape.Labels)) {
		labels = append(labels, key+"="+j.shape.Labels[key])
	}
	args := scenario.Child(registration, "kubeletExtraArgs")
	set := func(name, value string) { *kubeletArg(args, name) = *scenario.Encode(value) }
	set("node-ip", strings.Join(addresses, ","))
	set("node-labels", strings.Join(labels, ","))
	provider, _ := path.Split(kubeletArg(args, "provider-id").Value)
	set("provider-id", provider+j.Name)
}

// kubeletArg finds a value in a mapping, as kubeadm's v1beta3 has them, or in the list of its v1beta4.
func kubeletArg(args *yaml.Node, name string) *yaml.Node {
	for _, arg := range args.Content {
		if scenario.Child(arg, "name").Value == name {
			return scenario.Child(arg, "value")
		}
	}
	return scenario.Child(args, name)
}
