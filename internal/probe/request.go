package probe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/relapse-project/relapse/internal/scenario"
)

// Request is what a person wants asked of a Service, written as SERVICE:PORT/PATH.
type Request struct {
	text string
	// service may be followed by a dot and its namespace, and port may be a name.
	service, namespace, port, path string
}

var requestPattern = regexp.MustCompile(`^([a-z0-9-]+)(?:\.([a-z0-9-]+))?:([a-z0-9-]+)(/\S*)?$`)

// ParseRequest reads a request. Without a path, it is for what the readiness probe says, or for a TCP connection.
func ParseRequest(text string) (Request, error) {
	parts := requestPattern.FindStringSubmatch(text)
	if parts == nil {
		return Request{}, fmt.Errorf("--probe %q is not SERVICE:PORT/PATH; write it like web:80/healthz", text)
	}
	return Request{text, parts[1], parts[2], parts[3], parts[4]}, nil
}

// find looks for its Service and port among the application's manifests.
func (r Request) find(s *scenario.Scenario) (scenario.SendTraffic, error) {
	var names []string
	var found []scenario.Manifest
	for _, m := range s.Manifests() {
		if m.Kind != "Service" || !m.Ref().BuiltIn() {
			continue
		}
		if names = append(names, m.Name); m.Name == r.service && (r.namespace == "" || r.namespace == m.Home) {
			found = append(found, m)
		}
	}
	number, _ := strconv.Atoi(r.port) // it may be a name
	traffic := scenario.SendTraffic{Service: r.service, Namespace: r.namespace, Port: number, Path: r.path}
	custom := slices.IndexFunc(s.Manifests(), func(m scenario.Manifest) bool { return !m.Ref().BuiltIn() })
	switch {
	case len(found) == 1:
		return r.findPort(found[0])
	case len(found) > 1:
		return traffic, fmt.Errorf("--probe %s: several namespaces have that Service; write it like %s.%s:%s%s",
			r.text, r.service, found[1].Home, r.port, r.path)
	case r.namespace != "" && slices.Contains(names, r.service):
		return traffic, fmt.Errorf("--probe %s: the application has that Service in another namespace; leave out .%s",
			r.text, r.namespace)
	case number > 0 && s.Steps[0].Preview.Failure != "":
		traffic.Namespace = cmp.Or(r.namespace, s.Steps[0].Helm.Namespace)
	case number > 0 && custom >= 0 && r.namespace != "": // only a cluster can tell what an operator makes
	case custom >= 0:
		return traffic, fmt.Errorf("--probe %s: no manifest has a Service %q%s; for one that an operator makes, "+
			"write SERVICE.NAMESPACE:NUMBER/PATH", r.text, r.service, scenario.Suggest(r.service, names))
	default:
		return traffic, fmt.Errorf("--probe %s: the application has no Service %q%s",
			r.text, r.service, scenario.Suggest(r.service, names))
	}
	return traffic, nil
}

func (r Request) findPort(service scenario.Manifest) (scenario.SendTraffic, error) {
	traffic := scenario.SendTraffic{Service: r.service, Namespace: service.Home, Path: r.path}
	var ports []string
	for _, port := range field(service, "spec", "ports").Content {
		number, protocol := scenario.Child(port, "port").Value, scenario.Child(port, "protocol").Value
		if protocol != "" && protocol != "TCP" || field(service, "spec", "type").Value == "ExternalName" {
			continue
		}
		if ports = append(ports, number); r.port == number || r.port == scenario.Child(port, "name").Value {
			traffic.Port, _ = strconv.Atoi(number) // the API server refuses anything else
			return traffic, nil
		}
	}
	return traffic, fmt.Errorf("--probe %s: that Service has no TCP port %s%s",
		r.text, r.port, scenario.Suggest(r.port, ports))
}
