package export

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/relapse-project/relapse/internal/scenario"
)

// helper returns the definitions of some of the script's functions that have one line.
func helper(names ...string) string {
	definition := regexp.MustCompile(`(?m)^(` + strings.Join(names, "|") + `)\(\) .*\n`)
	return strings.Join(definition.FindAllString(helpers, -1), "")
}

func TestGrepMatchesWhatThePatternDoes(t *testing.T) {
	texts := []string{
		"", "desk", "desk\n", "a desk\n", "one\ntwo\n", "one two", "ONE", `is invalid: [colour: "mauve"`, "a.b", "axb",
		"x^y", `back\slash`, "é", "aéb", "a-b", "a]b", "work-ab12c", "work--1-ab12c", "$(date) `id`", "a\tb", "1+1", "11",
	}
	for _, pattern := range []string{
		`^desk$`, `one.two`, `one\stwo`, `(?m)^two$`, `(?m)^one$`, `(?i)one`, `(?-s)one.two`, `\[?colour: "[^"]*"`, `a\.b`,
		`x\^y`, `[\^]`, `[\^-]`, `[^^]y`, `back\\slash`, `[\\]`, `^.$`, `^a.b$`, `^a..b$`, `^a[^x]b`, `^a[^\]-]b`,
		`a[\]-]b`, `é+`, `^$`,
		`^work-[a-z0-9]{5}$`, `\$\(date\)`, "`id`", `a\tb`, `(one|)two`, `^(a|one).*(b|two)$`, `\d{2,}`, `^\S+$`, `^\W`,
		`-e`, `^1((saved))1$`, `one\ntwo\n$`, `\[colour`, `[[:upper:]]`,
	} {
		word, err := (&script{saved: scenario.Vars{"saved": "saved"}}).pattern(pattern)
		assert.NilError(t, err, pattern)
		program := "LC_ALL=C; export LC_ALL; saved=+\n" + helper("literally", "matching", "plain", "whole") +
			`for text; do printf %s "$text" | whole | matching ` + word + ` >/dev/null; printf %s $?; done`
		got, err := exec.CommandContext(t.Context(), "sh", append([]string{"-c", program, "sh"}, texts...)...).
			CombinedOutput()
		assert.NilError(t, err)
		compiled, err := scenario.CompilePattern(strings.ReplaceAll(pattern, "((saved))", `\+`))
		assert.NilError(t, err)
		assert.Assert(t, cmp.Len(got, len(texts)), "%s as %s: %s", pattern, word, got)
		for i, text := range texts {
			want := map[bool]byte{true: '0', false: '1'}[compiled.Find(text) != nil]
			assert.Check(t, got[i] == want, "%s as %s on %q gives %c", pattern, word, text, got[i])
		}
	}
}

func TestAPatternThatGrepLacksIsRefused(t *testing.T) {
	for _, pattern := range []string{`\bword\b`, `(?m)a$\n^b`, `[α-ω]`, `a{300}`, `\x00`} {
		_, err := (&script{}).pattern(pattern)
		assert.Check(t, cmp.ErrorContains(err, "grep has nothing for"), pattern)
	}
}

const sampleObject = `{"apiVersion": "v1", "kind": "Sample",
	"metadata": {"name": "web", "generation": 2, "labels": {"a/b": "x \"y\" }}"}, "finalizers": []},
	"spec": {"replicas": 3, "paused": false, "on": true, "word": "café"},
	"status": {"phase": "Running", "replicas": 3,
		"conditions": [{"type": "Ready", "status": "True"}, {"type": "Synced", "status": "False", "reason": "Late"}]}}`

func printed(t *testing.T, template, content string) string {
	t.Helper()
	var object unstructured.Unstructured
	assert.NilError(t, json.Unmarshal([]byte(content), &object))
	printer, err := printers.NewGoTemplatePrinter([]byte(template))
	assert.NilError(t, err)
	printer.AllowMissingKeys(true)
	var out strings.Builder
	assert.NilError(t, printer.PrintObj(&object, &out), template)
	return out.String()
}

func TestKubectlJudgesAConditionAsCELDoesOrNotAtAll(t *testing.T) {
	for want, conditions := range map[string][]string{
		yes: {
			`self.status.phase == "Running"`, `self.spec.replicas == self.status.replicas`, `2 < self.spec.replicas`,
			`self.spec.on && !self.spec.paused`, `has(self.status.phase) && !has(self.status.podIP)`,
			`self.metadata.labels["a/b"] == 'x "y" }}'`, `self.status.conditions[1].reason != "Early"`,
			`self.status.conditions.exists(c, c.reason == "Late")`, `!self.status.conditions.exists(c, c.type == "Other")`,
			`self.status.conditions.all(c, has(c.status))`, `size(self.status.conditions) == 2`,
			`self.metadata.finalizers.size() == 0`, `self.status.phase in ["Pending", "Running"]`,
			`self.status.phase.startsWith("Run")`, `self.missing.field == 1 || self.spec.on`,
			`!(self.spec.replicas == 1 || self.status.phase == "Failed")`,
			`self.status.conditions.exists(c, self.status.conditions.exists(d, d.type != c.type))`,
		},
		no: {
			`self.status.phase == "Pending"`, `self.spec.replicas <= 2`, `self.spec.paused`, `!self.spec.on`,
			`self.status.readyReplicas == 1`, `self.status.readyReplicas > 0`, `0 < self.status.readyReplicas`,
			`has(self.missing.field)`, `self.status.conditions[5].type == "Ready"`, `self.missing.exists(c, c.on)`,
			`self.status.conditions.all(c, c.status == "True")`, `!(self.status.phase in ["Running"])`,
			`self.status.phase.startsWith("Pen")`, `self.status.readyReplicas == 0 && self.spec.paused`,
		},
		unknown: {
			`self.status.readyReplicas == 0`, `self.status.readyReplicas < 1`, `!(self.status.readyReplicas == 1)`,
			`!self.spec.hostNetwork`, `self.status.podIP != "10.0.0.1"`, `!has(self.missing.field)`,
			`self.status.readyReplicas == self.spec.replicas`, `!self.missing.exists(c, c.on)`,
			`self.metadata.labels.exists(key, key == "a/b")`, `size(self.spec.word) == 4`,
		},
	} {
		for _, condition := range conditions {
			template, err := conditionTemplate(condition)
			assert.NilError(t, err, condition)
			formula := printed(t, "{{$self := .}}"+template, sampleObject)
			got, err := exec.CommandContext(t.Context(), "sh", "-c", `printf %s $(($1))`, "sh", formula).Output()
			assert.NilError(t, err, formula)
			assert.Check(t, cmp.Equal(string(got), want), condition)
		}
	}
}

func TestCELThatTemplatesLackIsRefused(t *testing.T) {
	for _, condition := range []string{
		`self.a.matches("x")`, `self.a + 1 == 2`, `self.a == 1.5`, `oldSelf.a`, `self.a == ((saved))`, `"k" in self.a`,
		`self.a == ["x"]`, `size(self.a.filter(x, x.on)) == 1`, `self.a.exists_one(x, x.on)`, `self.a == null`,
		`self.?a.orValue(false)`, `self.a ? self.b : self.c`,
	} {
		_, err := conditionTemplate(condition)
		assert.Check(t, cmp.ErrorIs(err, errNoTemplate), condition)
	}
	for kind, condition := range readiness {
		_, err := conditionTemplate(condition)
		assert.Check(t, err, kind)
	}
}

func TestAGetPrintsOnlyAPlainValue(t *testing.T) {
	for path, want := range map[string]string{
		"self.metadata.name": "web", "self.spec.replicas": "3", "self.spec": "", "self.status.missing": "",
	} {
		template, err := valueTemplate(path)
		assert.NilError(t, err)
		assert.Check(t, cmp.Equal(printed(t, template, sampleObject), want), path)
	}
}

func TestAnApplyPrintsTheNameOfEachObject(t *testing.T) {
	template := regexp.MustCompile(`go-template=(.*)'`).FindStringSubmatch(helper("deliver"))[1]
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + sampleObject + "," + sampleObject + "]}"
	assert.Equal(t, printed(t, template, sampleObject), "web\n")
	assert.Equal(t, printed(t, template, list), "web\nweb\n")
}
