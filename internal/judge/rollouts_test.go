package judge

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestAPodThatTheStepTakesAway(t *testing.T) {
	const (
		judged   = act + "5 judge; "
		counted  = "{object: {ref: deployment/shop, cel: self.status.replicas == 1}, for: 2s}"
		deleted  = "5.1 pod shop-0 lingering a; 5.2 pod shop-1 unready a; "
		promoted = "4 demoted shop-0; 4 pod shop-1 ready; " + judged
		writes   = "{log: {selector: app=shop, message: writes}, since: act"
	)
	for _, c := range []struct {
		name, fixed, story string
		want               Verdict
	}{
		{"is still counted", counted, "1 wants 1; " + judged + deleted + "99 end", Inconclusive},
		{"until the next is ready", counted, "1 wants 1; " + judged + deleted + "6 pod shop-1 ready a; 9 end", Fixed},
		{"and then begins anew", counted, "1 wants 1; " + judged + deleted + "8 pod shop-1 ready a; 9 end", Inconclusive},
		{"is all that a Service has", counted,
			"1 endpoints; " + judged + "5.1 pod shop-0 lingering old; 5.2 pod shop-1 unready; 99 end", Inconclusive},
		{"has lost its label", writes + ", count: 1}", promoted + "6 log shop-0 writes; 99 end", Bug},
		{"and need not print", writes + "}", promoted + "6 log shop-1 writes; 9 end", Fixed},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadWith(t, stepsUpTo(restart)+"fixed: ["+c.fixed+"]", shop)
			got := replay(t, s, story(s, setUp+c.story))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
		})
	}
}

func TestABugFromBeforeARolloutWaitsForIt(t *testing.T) {
	s := loadWith(t, stepsUpTo(restart)+"fixed: [{pod: {selector: app=shop, ready: true}}]\n"+
		"bug: [{pod: {selector: app=shop, phase: Failed}, for: 2s}]", shop)
	for text, settled := range map[string]bool{
		"1 pod shop-0 failed a; " + act + "5 judge; " + rolling + "5.2 deployment 2 2": false,
		"1 pod shop-0 failed a; " + act + "5 judge; " + rolling + "5.5 deployment 2 1": true,
		"1 pod shop-0 failed a; " + act + "5 judge; " + rolling + "8 deployment 2 1":   false,
		act + "5 judge; " + rolling + "5.5 pod shop-0 failed a":                        true,
	} {
		j, err := New(s, nil)
		assert.NilError(t, err)
		for _, e := range story(s, setUp+text) {
			j.Observe(&e)
		}
		assert.Check(t, cmp.Equal(j.Settled(9*time.Second), settled), text)
	}
}

func TestNoPodIsLeftOutOfAPass(t *testing.T) {
	const (
		judged    = act + "5 judge; "
		saysUp    = "{log: {selector: app=shop, message: up}, since: act}"
		newPod    = "5.2 pod shop-1 ready a; 5.3 log shop-1 up; "
		saysBye   = "{log: {selector: app=shop, message: bye}, since: act}"
		firstGoes = "4 pod shop-0 gone; 4 reborn shop-1 ready x; " + judged + "5.5 reborn shop-1 leaving x; "
		nextGoes  = "6 pod shop-1 gone; 6 reborn shop-1 ready y; 7 reborn shop-1 leaving y; 7.1 log shop-1 bye; " +
			"8 pod shop-1 gone; 8 reborn shop-1 ready z; 99 end"
		withDone = judged + "5.1 pod shop-1 done; "
	)
	for _, c := range []struct {
		name, fixed, story string
		want               Verdict
	}{
		{"an old pod need not start again", saysUp, judged + newPod + "9 end", Fixed},
		{"unless its database has gone", saysUp, judged + "5.1 pod store gone; " + newPod + "99 end", Inconclusive},
		{"or its settings have changed", saysUp, "1 setting; " + judged + "5.1 setting; " + newPod + "99 end", Inconclusive},
		{"or a peer has", saysUp, "1 pod shop-0 gone; 1 reborn shop-1 ready x; 1 reborn shop-2 ready y; 2 log shop-2 up; " +
			judged + "5.1 pod shop-1 gone; 5.2 reborn shop-1 ready z; 5.3 log shop-1 up; 99 end", Inconclusive},
		{"each of one name has last words", saysBye, firstGoes + "5.6 log shop-1 bye; " + nextGoes, Fixed},
		{"one of them has none", saysBye, firstGoes + nextGoes, Inconclusive},
		{"a pod that is done has a spec", "{object: {ref: pod, selector: app=shop, cel: 'self.metadata.name != \"shop-1\"'}, " +
			"for: 1s}", withDone + "99 end", Inconclusive},
		{"and no status that counts", "{object: {ref: pod, selector: app=shop, cel: 'self.status.phase == \"Running\"'}, " +
			"for: 1s}", withDone + "9 end", Fixed},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadWith(t, stepsUpTo(restart)+"fixed: ["+c.fixed+"]", shop)
			got := replay(t, s, story(s, setUp+c.story))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
		})
	}
}

func TestACheckThatReachedOnlyOldPods(t *testing.T) {
	const changed = "1 template 1 old; 1 endpoints; " + act + "5.1 template 2 new; "
	for _, c := range []struct {
		name, address, story string
		want                 Verdict
	}{
		{"through the Service", "shop:80", "", Inconclusive},
		{"after the rollout", "shop:80", "5.2 pod shop-0 gone; 5.2 pod shop-1 ready b; ", Fixed},
		{"of something else", "shopping", "", Fixed},
	} {
		t.Run(c.name, func(t *testing.T) {
			check := "{exec: {in: pod/store, command: [wget, '" + c.address + "']}, name: check}"
			s := loadWith(t, stepsUpTo(restart+", "+check)+"fixed: [{step: {name: check, exitCode: 0}}]", shop)
			got := replay(t, s, story(s, setUp+changed+c.story+"6 begin 3; 6 finish 3; 6 judge; 99 end"))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
		})
	}
}

func TestWhatAPodDoesOnItsWayOut(t *testing.T) {
	const (
		leaves = act + "5 judge; 5.1 pod shop-0 leaving a; 5.2 pod shop-1 ready b; "
		isUp   = "{pod: {name: store, ready: true}, for: 1s}"
		killed = "{object: {ref: pod, selector: app=shop, cel: 'self.status.containerStatuses.exists(c, " +
			"c.state.terminated.exitCode == 137)'}, ever: true"
		unready = "bug: [{pod: {selector: app=shop, ready: false}, for: 2s}]\nfixed: [{pod: {name: store, phase: Failed}}]"
	)
	for _, c := range []struct {
		name, lines, story string
		want               Verdict
	}{
		{"it may still be killed", "fixed: [" + isUp + ", " + killed + ", absent: true, for: 1s}]", "9 end", Inconclusive},
		{"and so under bug", "fixed: [" + isUp + "]\nbug: [" + killed + "}]", "9 end", Inconclusive},
		{"it has gone", "fixed: [" + isUp + "]\nbug: [" + killed + "}]", "8 pod shop-0 gone; 9 end", Fixed},
		{"it is meant to be unready", unready, "9 end", Inconclusive},
		{"the new one is not", unready, "6 pod shop-1 unready b; 99 end", Bug},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadWith(t, stepsUpTo(restart)+c.lines, shop)
			got := replay(t, s, story(s, setUp+leaves+c.story))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
		})
	}
}
