package behaviour

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// conductOf reads a run in which each line is the name of a settle step, or KIND NAME UID and the rest of an object.
// A line with no rest deletes it.
func conductOf(t *testing.T, script string) Conduct {
	t.Helper()
	s := &scenario.Scenario{Steps: []scenario.Step{{Settle: 1}}}
	run, err := ReadConduct(s, func(visit func(*timeline.Entry), _ ...string) error {
		visit(&timeline.Entry{Start: &timeline.Start{Namespace: "run-a"}})
		visit(&timeline.Entry{Step: &timeline.Step{}})
		visit(&timeline.Entry{Request: &timeline.Request{Client: "pod/operator", ClientNamespace: "run-a",
			Verb: "create"}})
		for line := range strings.SplitSeq(script, ";") {
			words := strings.SplitN(strings.TrimSpace(line), " ", 4)
			if len(words) < 3 {
				visit(&timeline.Entry{Step: &timeline.Step{Name: words[0]}})
				visit(&timeline.Entry{Step: &timeline.Step{Name: words[0], Ended: true,
					Output: strings.Join(words[1:], "")}})
				continue
			}
			o := &timeline.Object{APIVersion: "v1", Kind: words[0], Name: words[1], UID: words[2], Namespace: "run-a"}
			if o.Kind == "Ticket" {
				o.APIVersion = "example.com/v1"
			}
			if len(words) == 4 {
				meta, rest, _ := strings.Cut(words[3], "|")
				o.State = fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": %q%s}%s}`,
					o.APIVersion, o.Kind, o.Name, meta, rest)
			}
			visit(&timeline.Entry{Object: o})
		}
		return nil
	})
	assert.NilError(t, err)
	return run
}

func TestWhatCountsAsADeviation(t *testing.T) {
	data := func(value string) string { return `ConfigMap a 1 |, "data": {"key": "` + value + `"}; done` }
	status := func(inside string) string { return `Ticket t 1 |, "status": {` + inside + `}; done` }
	generated := func(names ...string) (script string) {
		for _, name := range names {
			script += fmt.Sprintf(`ConfigMap a%s %[1]s , "generateName": "a"|;`, name)
		}
		return script + "done"
	}
	exited := func(code int) string {
		return fmt.Sprintf(`Pod operator 1 , "managedFields": [{"manager": "kubelet"}]|, "status": {"containerStatuses": `+
			`[{"name": "main", "lastState": {"terminated": {"exitCode": %d}}}]}`+"; done", code)
	}
	const kept, brief = "ConfigMap a 1 |; made; done", "made; ConfigMap job 1 |; ConfigMap job 1; done"
	for name, c := range map[string]struct {
		clean     [2]string
		run, want string
	}{
		"the same": {[2]string{data("x")}, data("x"), ""},
		"another value": {[2]string{data("x")}, data("y"),
			`end-state absent object: {ref: configmap/a, cel: string(self.data.key) == "x"}`},
		"a value that varies": {[2]string{data("x"), data("y")}, data("z"), ""},
		"that value is gone": {[2]string{data("x"), data("y")}, "ConfigMap a 1 |; done",
			"end-state absent object: {ref: configmap/a, cel: has(self.data.key)}"},
		"a time that the clean runs happen to share": {
			[2]string{data("2026-01-02T03:04:05Z")}, data("2026-01-02T03:09:00Z"), "",
		},
		"a status notes the failure": {
			[2]string{status(`"ok": true, "retries": 0`)}, status(`"ok": true, "retries": 2, "note": "again"`), "",
		},
		"a list has another order": {[2]string{status(`"all": [1, 2]`)}, status(`"all": [2, 1]`), ""},
		"a condition differs": {
			[2]string{status(`"conditions": [{"type": "Ready", "status": "True", "reason": "A"}]`)},
			status(`"conditions": [{"type": "Ready", "status": "False"}]`),
			`end-state absent object: {ref: ticket.example.com/t, cel: self.status.conditions.exists(c, c.type == "Ready" && c.status == "True")}`,
		},
		"a finalizer is stuck": {
			[2]string{"Ticket t 1 |; Ticket t 1; done"},
			`Ticket t 1 , "deletionTimestamp": "2026-01-02T03:04:05Z"|; done`,
			"end-state object: {ref: ticket.example.com/t}",
		},
		"a Secret differs": {
			[2]string{`Secret s 1 |, "data": {"key": "eA=="}; done`}, `Secret s 1 |, "data": {"key": "eQ=="}; done`,
			"end-state",
		},
		"generated names": {[2]string{generated("x"), generated("y")}, generated("z"), ""},
		"one of them too many": {
			[2]string{generated("x"), generated("y")}, generated("v", "w"),
			"end-state object: {ref: configmap/a*}, count: 2",
		},
		"names that it makes up": {
			[2]string{"ConfigMap a-x 1 |; done", "ConfigMap a-y 1 |; done"}, "ConfigMap a-z 1 |; done", "",
		},
		"one of those is missing": {
			[2]string{"ConfigMap a-x 1 |; done", "ConfigMap a-y 1 |; done"}, "done",
			"end-state absent object: {ref: configmap/a-*}",
		},
		"it is begun twice": {[2]string{kept}, "ConfigMap a 1 |; ConfigMap a 1; ConfigMap a 2 |; made; done", ""},
		"it is lost while in use": {
			[2]string{kept}, "ConfigMap a 1 |; made; ConfigMap a 1; ConfigMap a 2 |; done",
			"writes object: {ref: configmap/a}, ever: true, count: 2, since: first",
		},
		"work is left out": {[2]string{brief}, "made; done",
			"writes absent object: {ref: configmap/job}, ever: true, since: first"},
		"it had no time for it": {[2]string{brief}, "done", ""},
		"it was killed":         {[2]string{"done"}, exited(137), ""},
		"it panics": {[2]string{"done"}, exited(2),
			"crash object: {ref: pod/operator, cel: " + crashedItself + "}, ever: true, since: first"},
		"it always panics":   {[2]string{"done", exited(2)}, exited(2), ""},
		"it does not settle": {[2]string{"done"}, "done busy", "never-settles"},
	} {
		if c.clean[1] == "" {
			c.clean[1] = c.clean[0]
		}
		baseline := Baseline{Clean: []Conduct{conductOf(t, c.clean[0]), conductOf(t, c.clean[1])}, Since: "first"}
		run := conductOf(t, c.run)
		var got []string
		for _, d := range baseline.At(run, run[len(run)-1]) {
			assert.Check(t, !strings.Contains(d.Was+d.Is, "eA=="), name)
			if got = append(got, string(d.Oracle)); d.shown == nil {
				continue
			} else if d.shown.Absent {
				got, *d.shown = append(got, "absent"), not(*d.shown)
			}
			if got = append(got, d.shown.String()); d.shown.Object.CEL != "" {
				_, err := scenario.CompileCEL(d.shown.Object.CEL, false)
				assert.Check(t, err, name)
			}
		}
		assert.Check(t, cmp.Equal(strings.Join(got, " "), c.want), name)
	}
}
