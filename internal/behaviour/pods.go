package behaviour

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/readiness"
)

// upset is what has befallen the pods of a workload, though they may be well again, or gone.
type upset struct {
	// deleted is one that no drain has evicted, and during names the part of an upgrade in which that was, if any.
	deleted *corev1.Pod
	during  string
	// starting and running count the restarts of containers before their pod was first ready, and after.
	starting, running int32
}

// podHistory follows each pod through its life, since a drain leaves none of those from before.
type podHistory struct {
	lives   map[types.UID]life
	upsets  map[name]upset
	evicted []*corev1.Pod
	// stage is the latest part of an upgrade, which is under way if upgrading is set.
	stage     string
	upgrading bool
}

type life struct {
	wasReady, deleted bool
	restarts          int32
}

func isBatch(group name) bool { return group.kind() == "job" || group.kind() == "cronjob" }

func (h *podHistory) notePod(group name, pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil {
		h.noteDeletion(group, pod)
		return
	}
	before, so := h.lives[pod.UID], h.upsets[group]
	_, restarts := restartsOf(pod)
	if before.wasReady {
		so.running += restarts - before.restarts
	} else {
		so.starting += restarts - before.restarts
	}
	h.upsets[group] = so
	h.lives[pod.UID] = life{wasReady: before.wasReady || readiness.WellPod(pod), restarts: restarts}
}

func (h *podHistory) noteDeletion(group name, pod *corev1.Pod) {
	known := h.lives[pod.UID].deleted
	h.lives[pod.UID] = life{deleted: true}
	byDrain := slices.ContainsFunc(h.evicted, func(other *corev1.Pod) bool { return other.UID == pod.UID })
	if so := h.upsets[group]; !known && !byDrain && !hasEnded(pod) && !isBatch(group) && so.deleted == nil {
		if so.deleted = pod; h.upgrading {
			so.during = cmp.Or(h.stage, "the upgrade")
		}
		h.upsets[group] = so
	}
}

// firstMarkingEvictions is the first minor in which an eviction leaves a condition on its pod.
const firstMarkingEvictions = 26

// unevicted holds for a pod that is deleted, and not by an eviction.
const unevicted = `has(self.metadata.deletionTimestamp) && !(has(self.status.conditions) && ` +
	`self.status.conditions.exists(c, c.reason == "EvictionByEvictionAPI"))`

// replacements leaves out a workload that each deployment rolls out anew, unless that happens with none.
func (c *comparison) replacements() {
	for _, n := range keysOf(c.to.upsets) {
		to := c.to.upsets[n]
		if c.to.move != probe.UpgradeStep || to.deleted == nil || to.during == "" && c.from.upsets[n].deleted != nil {
			continue
		}
		d := c.add(n, "pod replaced", "", fmt.Sprintf("pod/%s had the UID %s", to.deleted.Name, to.deleted.UID),
			"it was deleted during "+to.during+", and not by a drain")
		if to.during == "" {
			d.To = "it was deleted after the upgrade, though the same deployment had left it alone before"
		}
		if c.from.minor >= firstMarkingEvictions {
			d.sign = c.sinceMove(objectSign(podPattern(n), n, unevicted))
		}
	}
}

// sinceMove makes a sign one of any moment since the moves of a run began, if it has any.
func (c *comparison) sinceMove(s *sign) *sign {
	if c.to.move == "" {
		return s
	}
	s.shown.Since, s.shown.Ever = c.to.move, s.shown.Object != nil
	if c.to.move == probe.RollbackStep {
		s.shown.Since = probe.NextStep
	}
	return s
}

// restarts takes it as an application's habit if its containers restart so on both sides, however often.
func (c *comparison) restarts() {
	for _, n := range keysOf(c.to.upsets) {
		from, to := c.from.upsets[n], c.to.upsets[n]
		habit := from.running > 0 || from.starting > 0 && (to.running == 0 || c.to.move == "")
		if to.starting+to.running == 0 || habit || c.to.move != "" && c.from.fates[n].bad() {
			continue
		}
		d := c.add(n, "container restarted", "",
			fmt.Sprint("restart count ", from.starting),
			fmt.Sprint("restart count ", from.starting+to.starting+to.running))
		most, _ := restartsOf(c.from.pods[n]...)
		d.sign = objectSign(podPattern(n), n,
			fmt.Sprintf("self.status.containerStatuses.exists(c, c.restartCount > %d)", most))
		d.sign.passing = false
		d.sign = c.sinceMove(d.sign)
	}
}
