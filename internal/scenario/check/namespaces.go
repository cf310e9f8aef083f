package check

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/relapse-project/relapse/internal/scenario"
)

func (v validator) checkNamespaceName(line int, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 || strings.HasPrefix(name, "run-") {
		v.Addf(line, "%q cannot be a namespace; use lower-case letters, digits and dashes, and do not start with run-",
			name)
	}
}

// checkNamespaces refuses two objects that would become one in the run's namespace.
func (v validator) checkNamespaces() {
	for _, name := range v.Namespaces {
		v.checkNamespaceName(v.LineOf("namespaces"), name)
	}
	first := map[scenario.Ref]scenario.Manifest{}
	for _, m := range v.Manifests() {
		if !m.Moved() || m.Name == "" {
			continue
		}
		if other, known := first[m.Ref()]; !known {
			first[m.Ref()] = m
		} else if other.Namespace != m.Namespace {
			v.In(m.File).Addf(m.Line, "%s/%s of %s and that of %s would become one object in the run's namespace; "+
				"add `namespaces: [%[4]s, %[3]s]` to the scenario", m.Ref().Kind, m.Name, m.Namespace, other.Namespace)
		}
	}
}

func (v validator) checkIsolation() {
	if v.Isolation != "namespace" || v.Any() {
		return
	}
	if line, what := v.Crossing(); what != "" {
		v.Addf(line, "%s cannot share a cluster; remove `isolation: namespace` from line %d", what,
			v.LineOf("isolation"))
	}
}
