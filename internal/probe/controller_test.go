package probe

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/app"
)

func TestAControllerAndItsSampleMeetInDefaultAsWithKubectl(t *testing.T) {
	const manifests = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator%[1]s}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator%[1]s}, spec: {selector: {matchLabels: {app: operator}},
  template: {metadata: {labels: {app: operator}}, spec: {containers: [{name: main, image: busybox}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: operator},
  roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: operator, namespace: default}]}
---
{apiVersion: example.com/v1, kind: Ticket, metadata: {name: first%[2]s}}
`
	const named = ", namespace: default"
	for _, c := range [][2]string{{"", ""}, {"", named}, {named, ""}, {named, named}} {
		source := app.Source{Paths: []string{"-"}, Stdin: strings.NewReader(fmt.Sprintf(manifests, c[0], c[1]))}
		controller, sample, err := source.ReadController(nil)
		assert.NilError(t, err)
		s, err := Controller{App: controller, Sample: sample, Name: "operator", Dir: "."}.Scenario()
		assert.NilError(t, err)
		for _, m := range s.Manifests() {
			inDefault := m.Home == "default" || m.Home == "" && s.OwnNamespace() == "default"
			assert.Check(t, inDefault || m.Ref().ClusterWide(), "%s with %q", m.Kind, c)
		}
	}
}
