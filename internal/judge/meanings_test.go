package judge

import (
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestAChangeByReplacingIsNoPass(t *testing.T) {
	const unchanged = "fixed: [{pod: {name: store, ready: true}, for: 1s}, {object: {ref: ticket.example.com/a, " +
		"cel: self.spec.colour != oldSelf.spec.colour}, ever: true, since: act, absent: true, for: 1s}]"
	for next, want := range map[string]Verdict{"x red": Fixed, "y red": Fixed, "x blue": Bug, "y blue": Inconclusive} {
		s := loadWith(t, stepsUpTo(restart)+unchanged, shop)
		got := replay(t, s, story(s, setUp+"1 remade x red; "+act+"5 judge; 5.1 remade "+next+"; 99 end"))
		assert.Check(t, cmp.Equal(got.Verdict, want), "%s: %s", next, says(got))
	}
}

func TestOneWordOfATemplateIsNotAll(t *testing.T) {
	for _, c := range []struct {
		selector, template, pattern, output string
		want                                Verdict
	}{
		{"-l, app=shop", "{.items[*].ready}", "true", "true false", Inconclusive},
		{"--ignore-not-found", "{.items[*].ready}", "true", "true false", Inconclusive},
		{"-l, app=shop", "{.items[*].ready}", "true", "true true", Fixed},
		{"-l, app=shop", "{.items[0].message}", "well", "all is well", Fixed},
		{"--ignore-not-found", "{.items[*].metadata.name}", "store", "shop-0 store", Fixed},
	} {
		s := loadWith(t, "steps: [{kubectl: [get, pods, "+c.selector+", -o, 'jsonpath="+c.template+"'], name: a}]\n"+
			"fixed: [{step: {name: a, output: '"+c.pattern+"'}}]", shop)
		entries := story(s, "0 begin 0; 0 finish 0; 0 judge; 99 end")
		entries[len(entries)-3].Step.Output = c.output
		assert.Check(t, cmp.Equal(replay(t, s, entries).Verdict, c.want), "%+v", c)
	}
}

func TestALineThatWasPrintedOverNearlyMatches(t *testing.T) {
	s := loadWith(t, stepsUpTo(restart)+"fixed: [{pod: {name: store, ready: true}, for: 1s}, "+
		"{log: {pod: store, message: ^FAILED$}, absent: true, for: 1s}]", shop)
	entries := story(s, setUp+act+"5 judge; 5.5 log store x; 99 end")
	entries[len(entries)-2].Log.Message = "checking 2/2\r\x1b[KFAILED"
	assert.Check(t, cmp.Contains(says(replay(t, s, entries)), "nearly matches"))
}
