package judge

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

const (
	restart = "{kubectl: [rollout, restart, deployment/shop], name: act}"
	crash   = "{fault: {kill: pod/store}, name: act}"
	// setUp is the first two steps, in which a pod of the shop and the store come up and say so.
	setUp = "0 begin 0; 0 deployment 1 1; 0 pod shop-0 ready a; 0 pod store ready; 0.1 log shop-0 up; 0.1 log store up; " +
		"0.2 finish 0; 0.2 begin 1; "
	act     = "5 begin 2; 5 finish 2; "
	rolling = "5.1 deployment 2 2; 5.1 pod shop-1 unready b; "
	beats   = "2 log store beat; 3 log store beat; 4 log store beat; "
)

func stepsUpTo(last string) string {
	return "timeout: 10s\nsteps: [{apply: made.yaml}, {sleep: 5s}, " + last + "]\n"
}

func TestRule7(t *testing.T) {
	const (
		acted   = "{step: {name: act, exitCode: 0}}, "
		marked  = "{kubectl: [rollout, restart, deployment/shop], name: act, trigger: true}"
		remove  = "{fault: {remove: /srv/file}, name: act}"
		judged  = act + "5 judge; "
		unready = "pod: {name: store, ready: false}"
		shopUp  = "{pod: {selector: app=shop, ready: true}, for: 2s}"
		storeUp = "{pod: {name: store, ready: true}, for: 2s}"
		beat    = "log: {pod: store, message: beat}"
		blip    = "1 pod store unready; 2 pod store ready; "

		noWarning = "{event: {object: pod, selector: app=shop, reason: Unhealthy}, absent: true, for: 3s, since: act}"
		replaced  = rolling + "5.5 events shop-0 Unhealthy 1; 6 pod shop-0 gone; 6 deployment 2 1; "
	)
	check := func(script string) string {
		return "{exec: {in: pod/store, command: [sh, -c, '" + script + "']}, background: true, name: check}"
	}
	noFailure := storeUp + ", {step: {name: check, output: FAIL}, absent: true, for: 3s}"
	for _, c := range []struct {
		name, step, fixed, story string
		want                     Verdict
		says                     string
	}{
		{"a replica has crashed", restart, shopUp, judged + "6 pod shop-1 crashed a; 99 end", Bug, "shop-1"},
		{"one of another revision has", restart, shopUp, judged + "6 pod shop-1 crashed b; 99 end", Inconclusive, "`count`"},
		{"a crash that is not counted yet", restart,
			"{object: {ref: pod/store, cel: 'self.status.containerStatuses[0].restartCount == 0'}, for: 2s}",
			judged + "6 pod store dying; 99 end", Inconclusive, "does not show that yet"},
		{"old pods pass for the new", restart, storeUp, judged + rolling + "99 end", Inconclusive, "still has old pods"},
		{"the pods of a rollout start", restart,
			storeUp + ", {pod: {selector: app=shop, ready: false}, absent: true, for: 2s}",
			judged + "6 pod shop-0 gone; 6.5 pod shop-1 unready b; 7 pod shop-1 ready b; 12 end", Fixed, ""},
		{"a pod is replaced by its like", restart,
			storeUp + ", {pod: {selector: app=shop, ready: false}, absent: true, for: 2s}",
			judged + "6 pod shop-0 gone; 6.5 pod shop-1 unready a; 7 pod shop-1 ready a; 99 end", Bug, "shop-1"},
		{"a status that no controller keeps up", "{fault: {stop: controller-manager}}",
			"{object: {ref: deployment/shop, cel: self.status.replicas == 1 && !has(self.status.unavailableReplicas)}, for: 2s}",
			"5 begin 2; 5 fault; 5 finish 2; 5 judge; 6 pod shop-0 gone; 99 end", Inconclusive, "not kept up"},
		{"a pod gets another image", restart, storeUp, judged + "5.1 image ready; 99 end", Inconclusive, "has been killed"},
		{"and runs it", restart, storeUp, judged + "5.1 image ready; 9 image again; 12 end", Fixed, ""},
		{"a template that no pod has", restart, "{ready: deployment/shop}", judged + "5.1 template 2 b; 99 end",
			Inconclusive, "does not replace"},
		{"that is taken back", restart, "{ready: deployment/shop, for: 2s}",
			"0.3 template 1 a; " + judged + "5.1 template 2 b; 6 template 3 a; 12 end", Fixed, ""},
		{"that one has", restart, "{ready: deployment/shop}",
			judged + "5.1 template 2 b; 6 pod shop-0 gone; 6 pod shop-1 ready b; 12 end", Fixed, ""},
		{"a check in the old pod", restart + ", {exec: {in: pod/shop-0, command: [check]}, name: check}",
			"{step: {name: check, exitCode: 0}}", act + "5.1 template 2 b; 6 begin 3; 6 finish 3; 6 judge; 99 end",
			Inconclusive, "before its template was changed"},
		{"that prints no failure", restart + ", {exec: {in: pod/shop-0, command: [check]}, name: check}",
			storeUp + ", {step: {name: check, output: FAIL}, absent: true, for: 1s}",
			act + "5.1 template 2 b; 6 begin 3; 6 finish 3; 6 judge; 99 end", Inconclusive, "before its template was changed"},
		{"where the old pod is meant", restart + ", {exec: {in: pod/shop-0, command: [check]}, name: check}",
			storeUp + ", {step: {name: check, output: FAIL}, absent: true, for: 1s, count: 1}",
			act + "5.1 template 2 b; 6 begin 3; 6 finish 3; 6 judge; 9 end", Fixed, ""},
		{"no failure in one replica of two", "{exec: {selector: app=shop, command: [check]}, name: check}",
			storeUp + ", {step: {name: check, output: FAIL}, absent: true, for: 1s}",
			"1 pod shop-1 ready a; " + judged + "99 end", Inconclusive, "only one of the 2 pods"},
		{"in the new one", restart + ", {exec: {in: pod/shop-1, command: [check]}, name: check}",
			"{step: {name: check, exitCode: 0}}",
			act + "5.1 template 2 b; 5.5 pod shop-1 ready b; 6 begin 3; 6 finish 3; 6 judge; 7 end", Fixed, ""},
		{"until they are gone", restart, storeUp, judged + rolling + "9 deployment 2 1; 9 end", Fixed, ""},
		{"a rollout that is meant to be stuck", restart, storeUp + ", {pod: {selector: app=shop, ready: false}}",
			judged + rolling + "9 end", Fixed, ""},

		{"the line of an old pod", restart, acted + "{log: {selector: app=shop, message: up}}",
			judged + rolling + "6 pod shop-0 gone; 6 deployment 2 1; 99 end", Inconclusive, "add `since`"},
		{"that the new one must print", restart, "{log: {selector: app=shop, message: up}, since: act}",
			judged + rolling + "5.5 log shop-0 up; 6 pod shop-0 gone; 6 deployment 2 1; 99 end", Bug, "was deleted"},
		{"a replica that a fault has singled out", "{fault: {kill: pod/shop-1}}", shopUp,
			"1 pod shop-1 ready a; " + judged + "5 kill; 6 pod shop-1 crashed a; 99 end", Inconclusive, "`count`"},
		{"and of the new one", restart, acted + "{log: {selector: app=shop, message: up}}",
			judged + rolling + "6 pod shop-0 gone; 6 deployment 2 1; 7 log shop-1 up; 7 end", Fixed, ""},
		{"the old line is meant", crash, storeUp + ", {log: {pod: store, message: up}, count: 1}",
			judged + "5 kill; 6 pod store again; 9 end", Fixed, ""},
		{"a higher count of old lines", crash, storeUp + ", {" + beat + ", count: 3}",
			beats + judged + "5 kill; 6 pod store again; 99 end", Inconclusive, "was killed"},
		{"to which a new one adds", crash, storeUp + ", {log: {pod: store, message: up}, count: 2}",
			judged + "5 kill; 6 pod store again; 6.5 log store up; 9 end", Fixed, ""},
		{"a count that was reached before the step", restart, acted + "{" + beat + ", count: 3}",
			beats + judged + "99 end", Inconclusive, "not gone on"},
		{"and one that is reached after it", restart, acted + "{" + beat + ", count: 4}",
			beats + judged + "6 log store beat; 7 end", Fixed, ""},
		{"one pod says it twice", restart, "{log: {selector: app=shop, message: hello}, count: 2}",
			judged + "6 pod shop-1 ready a; 7 log shop-0 hello; 8 log shop-0 hello; 99 end", Inconclusive, "1 of the 2 pods"},
		{"each says it once", restart, "{log: {selector: app=shop, message: hello}, count: 2}",
			judged + "6 pod shop-1 ready a; 7 log shop-0 hello; 8 log shop-1 hello; 8 end", Fixed, ""},

		{"the events of an old pod go on", restart, storeUp + ", " + noWarning,
			"2 events shop-0 Unhealthy 1; " + judged + replaced + "99 end", Inconclusive, "if the old pod counts"},
		{"and the new one has them too", restart, storeUp + ", " + noWarning,
			"2 events shop-0 Unhealthy 1; " + judged + replaced + "7 events shop-1 Unhealthy 1; 99 end", Bug, "Unhealthy"},
		{"they begin with the step", restart, storeUp + ", " + noWarning, judged + replaced + "99 end", Bug, "Unhealthy"},

		{"a line keeps coming", restart, "{" + beat + ", for: 2s}",
			beats + judged + "6 log store beat; 7 log store beat; 8 log store beat; 9 log store beat; 9 end",
			Fixed, ""},
		{"it has stopped", restart, "{" + beat + ", for: 2s}", beats + judged + "6 log store beat; 99 end",
			Bug, "has stopped"},
		{"it came once", restart, "{" + beat + ", for: 2s}", judged + "6 log store beat; 99 end",
			Inconclusive, "keep coming"},
		{"it came only up to the step", restart, acted + "{" + beat + "}", beats + judged + "99 end",
			Inconclusive, "not gone on"},
		{"and goes on after it", restart, acted + "{" + beat + "}",
			beats + judged + "6 log store beat; 7 log store beat; 7 end",
			Fixed, ""},
		{"one more beat as the fault took hold", crash, "{" + beat + ", since: act}",
			beats + "5 begin 2; 5 log store beat; 5.1 kill; 5.1 finish 2; 5.1 judge; 6 pod store again; 99 end", Bug, ""},
		{"or several", crash, "{" + beat + ", since: act}", beats + "5 begin 2; 5.1 log store beat; 5.4 log store beat; " +
			"5.5 kill; 5.5 finish 2; 5.5 judge; 6 pod store again; 99 end", Bug, "was killed"},

		{"a state of the set-up", marked, acted + "{" + unready + ", ever: true, absent: true, for: 2s}",
			blip + judged + "8 end", Fixed, ""},
		{"with no trigger marked", restart, acted + "{" + unready + ", ever: true, absent: true, for: 2s}",
			blip + judged + "99 end", Inconclusive, "seen before step 3"},
		{"is no pass either", marked, acted + "{" + unready + ", ever: true}", blip + judged + "99 end",
			Inconclusive, "`since`"},
		{"the noise of a start", restart, acted + "{log: {pod: store, message: up}, absent: true, for: 2s}",
			judged + "99 end", Inconclusive, "seen before step 3"},
		{"a line of the set-up", restart, acted + "{log: {pod: store, message: up}}", judged + "99 end", Inconclusive,
			"seen before step 3"},
		{"that shows only that there was life", restart,
			"{log: {pod: store, message: up}}, {" + beat + ", absent: true, for: 2s}",
			judged + "8 end", Fixed, ""},
		{"a state during the steps", marked + ", {sleep: 3s}", acted + "{" + unready + ", absent: true, for: 2s}",
			act + "5 begin 3; 6 pod store unready; 7 pod store ready; 8 judge; 99 end", Inconclusive, "while the steps ran"},
		{"that counts", marked + ", {sleep: 3s}", acted + "{" + unready + ", ever: true, absent: true, for: 2s}",
			act + "5 begin 3; 6 pod store unready; 7 pod store ready; 8 judge; 99 end", Bug, "not ready"},
		{"that does not", restart + ", {sleep: 3s}, {sleep: 1s, trigger: true}",
			storeUp + ", {" + unready + ", absent: true, for: 2s}",
			act + "5 begin 3; 6 pod store unready; 7 pod store ready; 8 begin 4; 9 judge; 11 end", Fixed, ""},

		{"a check that may hang", check("while :; do wget -q db || echo FAIL; done"), noFailure,
			"5 begin 2; 5 judge; 99 end", Inconclusive, "if it hung"},
		{"one with a timeout", check("while :; do wget -qT 1 db || echo FAIL; done"), noFailure,
			"5 begin 2; 5 judge; 8 end", Fixed, ""},
		{"one that has stopped", check("while :; do ask || echo FAIL; done"), noFailure,
			"5 begin 2; 5 judge; 5.1 prints OK; 5.4 prints OK; 5.7 prints OK; 99 end", Inconclusive, "has stopped"},
		{"one that was slow before", check("while :; do ask || echo FAIL; done"), noFailure,
			"5 begin 2; 5.1 prints OK; 5.4 prints OK; 15 prints OK; 15 judge; 20 end", Inconclusive, "not yet for 3s"},
		{"one that goes on", check("while :; do wget -qO- db || echo FAIL; done"), noFailure,
			"5 begin 2; 5 judge; 6 prints OK; 7 prints OK; 8 prints OK; 8 end", Fixed, ""},
		{"one that has not ended", check("migrate"), storeUp + ", {step: {name: check, exitCode: 1}, absent: true, for: 3s}",
			"5 begin 2; 5 judge; 99 end", Inconclusive, "may still fail"},

		{"nothing has looked for a file", remove, storeUp, judged + "5 unseen; 99 end", Inconclusive, "anything looked"},
		{"something has", remove, storeUp + ", {log: {pod: store, message: missing}, since: act}",
			judged + "5 unseen; 6 log store missing; 8 end", Fixed, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadWith(t, stepsUpTo(c.step)+"fixed: ["+c.fixed+"]", shop)
			got := replay(t, s, story(s, setUp+c.story))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
			assert.Check(t, cmp.Contains(says(got), c.says))
		})
	}
}

func TestAWaitIsForThePresentContainer(t *testing.T) {
	const replaced = rolling + "6 pod shop-1 ready b; 6 log shop-1 up; 7 pod shop-0 leaving a; 7 deployment 2 1"
	for _, c := range []struct{ step, wait, early, late string }{
		{restart, "pod: {selector: app=shop, ready: true}", "5.1 deployment 2 2", replaced},
		{restart, "log: {selector: app=shop, message: up}", "5.1 deployment 2 2", replaced},
		{crash, "pod: {name: store, ready: true}", "5 kill", "5 kill; 6 pod store again"},
		{crash, "log: {pod: store, message: up}", "5 kill; 6 pod store again", "5 kill; 6 log store up"},
	} {
		s := loadWith(t, stepsUpTo(c.step+", {wait: {"+c.wait+"}}")+"fixed: [{pod: {name: store}}]", shop)
		for text, want := range map[string]bool{c.early: false, c.late: true} {
			waiter, err := NewWaiter(s, nil, *s.Steps[3].Wait, 3, time.Minute)
			assert.NilError(t, err)
			for _, e := range story(s, setUp+act+"5 begin 3; "+text) {
				waiter.Observe(&e)
			}
			assert.Check(t, cmp.Equal(waiter.Settled(8*time.Second), want), "%s after %s", c.wait, text)
		}
	}
}

func TestAStartIsNotYetTheBug(t *testing.T) {
	s := loadWith(t, "timeout: 10s\nsteps: [{apply: made.yaml}]\n"+
		"bug: [{pod: {name: store, ready: false}}]\nfixed: [{pod: {name: store, ready: true}}]", shop)
	for text, want := range map[string]Verdict{
		"2 end": Inconclusive, "3 pod store ready; 3 end": Fixed, "3 pod store crashed; 3 end": Bug, "6 end": Bug,
	} {
		got := replay(t, s, story(s, "0 begin 0; 0 judge; 1 pod store unready; "+text))
		assert.Check(t, cmp.Equal(got.Verdict, want), text)
	}
}

func TestALabelThatWasRemovedIsNotItsOldValue(t *testing.T) {
	condition, err := newCondition(`self.metadata.labels["held"] != "true"`, false, false)
	assert.NilError(t, err)
	assert.Check(t, cmp.Equal(condition.evaluate([]byte(`{"metadata": {"labels": {"held": "true"}}}`), nil).truth, no))
	assert.Check(t, cmp.Equal(condition.evaluate([]byte(`{"metadata": {}}`), nil).truth, yes))
}

func TestTheLogOfAJobMayBeAFailedAttempt(t *testing.T) {
	for workload, want := range map[string]Verdict{"job/shop": Inconclusive, "deployment/shop": Bug} {
		s := loadWith(t, stepsUpTo("{kubectl: [logs, "+workload+"], name: act}")+
			"fixed: [{step: {name: act, output: migrated}}]", shop)
		entries := story(s, setUp+act+"5 judge; 99 end")
		for _, e := range entries {
			if e.Step != nil && e.Step.Name == "act" && e.Step.Ended {
				e.Step.Output = "Found 2 pods, using pod/shop-0\nno database yet"
			}
		}
		assert.Check(t, cmp.Equal(replay(t, s, entries).Verdict, want), workload)
	}
}
