package existing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/backend/fake"
	"github.com/relapse-project/relapse/internal/failure"
)

func TestAPolicyNeedsANetworkThatIsKnownToEnforceIt(t *testing.T) {
	spec := backend.Spec{NetworkPolicies: true}
	spec.Scenario = fake.Scenario(t, "steps: [{apply: pod.yaml}]"+signature, "pod.yaml", pod)
	for _, c := range []struct {
		name          string
		ready, status int
		refusal       string
	}{
		{"calico-node", 2, http.StatusOK, ""},
		{"calico-node", 1, http.StatusOK, "not known to enforce"},
		{"kube-flannel-ds", 2, http.StatusOK, "not known to enforce"},
		{"calico-node", 2, http.StatusForbidden, "may not list DaemonSets"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"items": [{"metadata": {"name": %q}, "status": {"numberReady": %d, "desiredNumberScheduled": 2}}]}`,
				c.name, c.ready)
		}))
		t.Cleanup(server.Close)
		plan, err := (&Backend{config: &rest.Config{Host: server.URL}}).Prepare(t.Context(), spec)
		if c.refusal == "" {
			assert.NilError(t, err)
			assert.Check(t, cmp.Contains(fmt.Sprint(plan.Notes()), "left to calico-node"))
			continue
		}
		assert.Check(t, cmp.ErrorContains(err, c.refusal))
		assert.Check(t, failure.Is[*failure.Unsupported](err))
	}
}
