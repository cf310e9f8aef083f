package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// account is the cluster's clock as a trial found it.
type account struct {
	skipped time.Duration
	delays  map[string]time.Duration
}

func (t *Trial) openAccount() account { return account{t.clock.Skipped(), t.clock.Delays()} }

// noticeableDelay is how long the clock must have run at real speed for one reason, to be worth a note.
const noticeableDelay = 5 * time.Second

// closeAccount returns the notes on what the clock has done during the trial.
func (t *Trial) closeAccount(opened account) (notes []string) {
	t.Skipped = t.clock.Skipped() - opened.skipped
	switch {
	case !t.config.Skip && t.clock != nil:
		return []string{"relapse traced the cluster's processes, to set a node's clock"}
	case !t.config.Skip:
		return nil
	case t.clock == nil:
		return []string{"the clock ran at real speed: " + t.whyNoClock()}
	}
	notes = append(notes,
		fmt.Sprintf("the cluster's clock skipped %s of idle time; relapse traced its processes for that",
			t.Skipped.Round(time.Second)))
	delays := t.clock.Delays()
	for _, reason := range slices.Sorted(maps.Keys(delays)) {
		if delay := delays[reason] - opened.delays[reason]; delay >= noticeableDelay {
			notes = append(notes,
				fmt.Sprintf("the clock ran at real speed for %s: %s", delay.Round(time.Second), reason))
		}
	}
	return notes
}

func (t *Trial) whyNoClock() string {
	return cmp.Or(t.config.Cluster.Info().NoClock, "relapse did not start this cluster")
}

// watchServices keeps the clock at real speed from when a Service depends on a timer of the kernel, until ctx ends.
func (t *Trial) watchServices(ctx context.Context) {
	if t.clock == nil || !t.config.Scenario.NeedsServices() {
		return
	}
	release := t.clock.Hold()
	t.background.Go(func() {
		defer release()
		for t.clock.Sleep(ctx, 2*time.Second) == nil {
			var services corev1.ServiceList
			limited, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			// A fault may have the API server down.
			_ = t.config.Cluster.API().Get(limited, "/api/v1/services", &services)
			cancel()
			if at := slices.IndexFunc(services.Items, isRememberedByKernel); at >= 0 {
				defer t.clock.HoldFor(
					fmt.Sprintf("the kernel times how long a client of service/%s stays with one pod, "+
						"and cannot jump", services.Items[at].Name))()
				<-ctx.Done()
			}
		}
	})
}

// isRememberedByKernel is true of a Service that sends a client to the same pod until the client has been silent for a
// while.
func isRememberedByKernel(service corev1.Service) bool {
	if service.Namespace == "kube-system" && service.Name == "kube-dns" {
		return false // each lookup comes from a new port
	}
	hasFlows := slices.ContainsFunc(service.Spec.Ports,
		func(p corev1.ServicePort) bool { return p.Protocol != corev1.ProtocolTCP })
	return hasFlows || service.Spec.SessionAffinity == corev1.ServiceAffinityClientIP
}
