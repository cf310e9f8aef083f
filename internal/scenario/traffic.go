package scenario

import (
	"fmt"
	"strings"
)

// SendTraffic requests a Service from inside the cluster, many times a second, until the verdict.
type SendTraffic struct {
	Service   string `yaml:"service" required:"true" shorthand:"true" doc:"NAME, in which * matches anything."`
	Namespace string `yaml:"namespace"`
	Port      int    `yaml:"port" doc:"Default: each of its TCP ports."`
	Path      string `yaml:"path" doc:"Default: that of its pods' readiness probe. With neither, a request is a TCP connection."`
	Scheme    string `yaml:"scheme" enum:"http,https" doc:"For a path. Default: https if the port says so. The certificate is not checked."`
}

// Subject is the Services that it names.
func (t SendTraffic) Subject() Subject {
	return Subject{Ref: Ref{Kind: "service", Name: nameOf(t.Service, "Service")}, Namespace: t.Namespace}
}

func (t SendTraffic) String() string {
	text := "traffic to " + t.Subject().String()
	if t.Port != 0 {
		text += fmt.Sprint(", port ", t.Port)
	}
	return strings.TrimSuffix(text+", "+t.Path, ", ")
}

// patternScope is that of a step whose pattern may rightly pick nothing.
func patternScope(subject Subject) scope {
	if subject.Ref.Name == "*" {
		subject.Ref = Ref{}
	}
	return scope{objects: []Subject{subject}}
}

func trafficScope(s Step) scope {
	found := patternScope(s.Traffic.Subject())
	found.services = true
	return found
}

// TrafficMatch matches what has come of a traffic step's requests.
type TrafficMatch struct {
	Step    string `yaml:"step" required:"true" doc:"The name of a traffic step."`
	Service string `yaml:"service" doc:"One of the step's Services. Default: all of them together."`
	Port    int    `yaml:"port" doc:"One of the step's ports. Default: all of them together."`
	CEL     string `yaml:"cel" required:"true" doc:"An expression over requests, failed, longestGap and answering."`
}
