package judge

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestABugThatLastsIsOfOneObject(t *testing.T) {
	const (
		failed  = "{pod: {selector: app=shop, phase: Failed}"
		fails   = "{http: {selector: app=shop, status: 500}, for: 3s}"
		inTurn  = "1 pod shop-0 failed a; 3 pod shop-1 failed a; 3.5 pod shop-0 gone; "
		answers = "1 answers 500 200; 3 answers 200 500; "
	)
	for _, c := range []struct {
		name, bug, story string
		want             Verdict
	}{
		{"pods take turns", failed + ", for: 3s}", inTurn + "5 end", Inconclusive},
		{"one of them stays", failed + ", for: 3s}", inTurn + "6 end", Bug},
		{"the first stays", failed + ", for: 3s}", "1 pod shop-0 failed a; 3 pod shop-1 failed a; 4 end", Bug},
		{"turns are allowed", "{anyOf: [" + failed + "}], for: 3s}", inTurn + "5 end", Bug},
		{"two are asked for", failed + ", count: 2, for: 3s}",
			"1 pod shop-0 failed a; 1 pod shop-1 failed a; 3 pod shop-2 failed a; 3.5 pod shop-0 gone; 5 end", Inconclusive},
		{"replicas fail in turn", fails, answers + "5 again; 5 end", Inconclusive},
		{"one goes on failing", fails, answers + "6 again; 6 end", Bug},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := loadWith(t, "steps: [{apply: made.yaml}]\nfixed: [{pod: {name: store, phase: Succeeded}}]\n"+
				"bug: ["+c.bug+"]", shop)
			got := replay(t, s, story(s, "0 begin 0; 0 finish 0; 0 judge; 0.5 pod store ready; "+c.story))
			assert.Check(t, cmp.Equal(got.Verdict, c.want), says(got))
		})
	}
}
