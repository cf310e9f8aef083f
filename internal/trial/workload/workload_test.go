package workload

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/kube"
)

func TestTheKubeletsExcuseIsNoLog(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := "unable to retrieve container logs for containerd://a028e7ab"
		if r.FormValue("previous") == "true" {
			text = "cannot read the settings\n"
		}
		_, _ = io.WriteString(w, text) // the client reports a failure
	}))
	defer server.Close()
	api, err := kube.New(&rest.Config{Host: server.URL})
	assert.NilError(t, err)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "web"},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", RestartCount: 1}}},
	}
	got := Inspector{API: api, Dir: t.TempDir()}.saveLogs(t.Context(), pod)
	assert.DeepEqual(t, got, []string{"cannot read the settings"})
}
