package load

import (
	"fmt"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestARunTakesTheNamespaceThatItsManifestsRelyOn(t *testing.T) {
	const (
		config  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %q}, data: {url: %q}}\n---\n"
		service = "{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}}\n---\n"
	)
	for _, c := range []struct{ name, step, manifests, want string }{
		{"a folder with default and none", "apply: app", fmt.Sprintf(config+config, "a", "default", "", "b", "", ""),
			"default"},
		{"a file with default and none", "apply: app/all.yaml",
			fmt.Sprintf(config+config, "a", "default", "", "b", "", ""), ""},
		{"a name with its namespace", "apply: app/all.yaml", service + fmt.Sprintf(config, "a", "shop", "http://db.shop.svc"),
			"shop"},
		{"the name of something else", "apply: app/all.yaml",
			service + fmt.Sprintf(config, "a", "shop", "http://other.shop.svc"), ""},
	} {
		s, err := loadWith(c.step, anyLine, "isolation: cluster", "app/all.yaml", c.manifests)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(s.OwnNamespace(), c.want), c.name)
	}
}

func TestWhatMakesOrUsesAServiceGetsServices(t *testing.T) {
	for step, want := range map[string]bool{
		"kubectl: [apply, -k, app]":                                            true,
		"kubectl: [expose, deployment/web, --port=80]":                         true,
		"exec: {in: node, command: [kubectl, create, service, clusterip, db]}": true,
		"exec: {in: deployment/web, command: [nslookup, db]}":                  true,
		"exec: {in: deployment/web, command: [ls]}":                            false,
	} {
		s, err := loadWith(step, anyLine, "", "app/kustomization.yaml", "resources: [db.yaml]",
			"app/db.yaml", "{apiVersion: v1, kind: Service, metadata: {name: db}}")
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(s.NeedsServices(), want), step)
	}
}

func TestWhatWouldShowAnEarlierRunGetsANewCluster(t *testing.T) {
	for _, c := range []struct {
		step, line string
		reusable   bool
	}{
		{anyStep, anyLine, true},
		{anyStep, "metric: {of: apiserver, name: apiserver_request_total}", false},
		{"kubectl: [get, events, -A]", anyLine, false},
		{"patch: {object: node/((node)), subresource: status, merge: {status: {}}}", anyLine, false},
		{"patch: {object: deployment/web, subresource: status, merge: {status: {}}}", anyLine, true},
	} {
		s, err := loadWith(c.step, c.line, "")
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(s.Resettable(), c.reusable), "%s, %s", c.step, c.line)
	}
}
