//go:build browser

package report

import (
	"fmt"
	"net/http"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

// openTimeline selects the one that is open, on a page that has one.
const openTimeline = ".timeline[open] "

func (b *browser) click(selector string) {
	b.Helper()
	var element map[string]string
	b.call(http.MethodPost, "/element", &element, `{"using": "css selector", "value": %q}`, selector)
	for _, id := range element {
		b.call(http.MethodPost, "/element/"+id+"/click", new(any), "{}")
	}
	b.settle()
}

// settle lets the page deal with a change of its address.
func (b *browser) settle() {
	b.call(http.MethodPost, "/execute/async", new(any),
		`{"script": "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))", "args": []}`)
}

func (b *browser) entry() string { return b.text(openTimeline + ".detail") }

func (b *browser) search(text string) {
	b.eval(`((box) => (box.focus(), box.select()))(document.querySelector(".timeline[open] [type=search]"))`)
	b.press(text)
}

// chartAt is a script for the point of the open chart at a second of a lane, from the chart's corner.
func chartAt(lane string, second float64) string {
	return fmt.Sprintf(`((v) => [v.left + (%f - v.from) * v.scale, v.lanes.indexOf(%q) * LANE + 1])(
		viewerOf(document.querySelector(".timeline[open]")))`, 1000*second, lane)
}

func TestBrowserADifferenceLeadsToTheReleaseThatBroke(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, crashComparison(t)))
	assert.Check(t, cmp.Contains(b.text(".card:has(.timeline[open]) h3"), "1.34.3"))
	assert.Check(t, cmp.Contains(b.text(".item"), "the lock is taken"))
	b.click(".item h2 a")
	assert.Check(t, cmp.Contains(b.entry(), "pod/web-x7k2p is Running (CrashLoopBackOff"))
	b.picture("comparison")

	// Only the new condition is new, and the old one is compared with itself.
	assert.Check(t, cmp.Equal(b.text(openTimeline+"del"), "- status.conditions[Ready].status: True"))
	assert.Check(t, cmp.Contains(b.entry(), "+ status.conditions[Added].type: Added"))

	colour := func(second float64) string {
		return b.eval(`document.querySelector(".timeline[open] canvas").getContext("2d").getImageData(...` +
			chartAt("pod/web-x7k2p", second) + `.map((n, i) => n + 17 * i), 1, 1).data`)
	}
	b.click(".item + .item h2 a")
	assert.Check(t, cmp.Contains(b.entry(), "Warning BackOff"))
	assert.Check(t, cmp.Equal(colour(4.5), "205,240,212,255"))
	assert.Check(t, cmp.Equal(colour(7.5), "255,179,128,255"))
}

func TestBrowserSearchesForWhatThePageQuotes(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, crashComparison(t)))
	b.search("BackOff: Back-off restarting")
	assert.Check(t, cmp.Contains(b.entry(), "Warning BackOff (kubelet)"))
	b.search("nowhere")
	assert.Check(t, cmp.Equal(b.entry(), "No entry is shown."))
}

func TestBrowserKeepsTheChosenRow(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, crashComparison(t)))
	b.click(".item h2 a")
	b.click(openTimeline + "[data-index='1']")
	b.eval(`document.querySelector(".timeline[open] .detail").scrollTop = 500`)
	b.click(openTimeline + "[data-index='6']")
	assert.Check(t, cmp.Equal(b.eval(`document.querySelector(".timeline[open] .detail").scrollTop`), "0"))
	b.call(http.MethodPost, "/refresh", new(any), "{}")
	assert.Check(t, cmp.Contains(b.entry(), "secret/long is there"))
}

func TestBrowserShowsWhatIsFoundOnAPhone(t *testing.T) {
	b := newBrowser(t)
	b.devTools("Emulation.setDeviceMetricsOverride",
		`{"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": true}`)
	b.open(saved(t, crashComparison(t)))
	b.search("lock" + enter)
	assert.Check(t, cmp.Contains(b.entry(), "the lock is taken"))
	assert.Check(t, cmp.Equal(b.eval(`((box) => box.top >= 0 && box.bottom <= innerHeight)(
		document.querySelector(".timeline[open] .detail b").getBoundingClientRect())`), "true"))
	b.picture("phone-search")
}

func TestBrowserAFindingLeadsToItsStrikeAndItsDamage(t *testing.T) {
	const struck = "request of pod/operator: update tickets; hit by"
	b := newBrowser(t)
	b.open(saved(t, lostWrite(t)))
	b.picture("hunt")
	bug := ".card:has(.badge.bug) "
	assert.Check(t, cmp.Contains(b.text(bug), "Next: to see it again, run: relapse run demo-hunt/finding-1"))
	b.click(".item h2 a")
	assert.Check(t, cmp.Contains(b.entry(), struck))
	b.click(bug + ".quote a")
	assert.Check(t, cmp.Contains(b.entry(), "the run ends"))
	b.click(bug + ".quote + .quote a")
	assert.Check(t, cmp.Contains(b.entry(), "+ status.phase: Lost"))

	b.eval(`document.querySelector(".timeline[open] canvas").scrollIntoView()`)
	mark := b.eval(`((box, [x, y]) => ` + "`\"x\": ${Math.round(box.left + x)}, \"y\": ${Math.round(box.top + y + 8)}`" +
		`)(document.querySelector(".timeline[open] canvas").getBoundingClientRect(), ` + chartAt("fault", 4) + `)`)
	b.call(http.MethodPost, "/actions", new(any), `{"actions": [{"type": "pointer", "id": "mouse", "actions": [
		{"type": "pointerMove", %s}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]}]}`, mark)
	assert.Check(t, cmp.Contains(b.entry(), struck))
}

func TestBrowserPairsLikeStepsUpToTheDamage(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, lostWrite(t)))
	rows := b.eval(`[...document.querySelectorAll(".pair tr")].map(
		(row) => [...row.cells].map((cell) => cell.textContent).join(" | ")).join("\n")`)
	for _, want := range []string{
		`step 3: apply ticket.yaml \| \S+ step 2: apply ticket.yaml\n`, `step 2: fault: .* \| \n`,
		`26.0s request of pod/operator.* \| \n`, `ticket/a is there \| \n`,
	} {
		assert.Check(t, cmp.Regexp(want, rows))
	}
}

func TestBrowserShowsAnOraclesDiffAndTheControllersLog(t *testing.T) {
	hunt := lostWrite(t)
	finding := &hunt.Hunt.Findings[0]
	finding.Oracle, finding.Symptom, finding.Log = "end-state", "ticket/a differs", []string{"26.0s giving up"}
	finding.Diff = []string{"- ticket/a: Done", "+ ticket/a: " + hostile}
	b := newBrowser(t)
	b.open(saved(t, hunt))
	assert.Check(t, cmp.Equal(b.text(".item .diff del"), "- ticket/a: Done"))
	assert.Check(t, cmp.Contains(b.text(".item .diff ins"), "<script>alert(1)</script>"))
	assert.Check(t, cmp.Contains(b.text(".item .diff + pre"), "26.0s giving up"))
	b.click(".item h2 a")
	assert.Check(t, cmp.Contains(b.entry(), "hit by"))
}

// drainedAway is a rehearsal whose pod crashes, and whose Service fails, both before the upgrade and during it.
func drainedAway(t testing.TB) *Report {
	t.Helper()
	failures := timeline.Entry{Traffic: &timeline.Traffic{Name: "web", Requests: 9, Failures: []timeline.Failure{{}}}}
	run := story(t, ran("1.33.4", judge.Fixed, ""),
		crashingPod, readyPod, failures, begins(1, "upgrade", "upgrade"), lastWord, crashingPod, failures)
	return &Report{Version: Version, Results: []result.Result{run}, Compare: &result.Comparison{
		From: "1.33.4", To: "1.34.3", Upgrade: true, Stages: []result.Stage{{Text: "drain of worker", Seconds: 8}},
		Traffic: []result.Traffic{{
			Service: "web", Requests: 18, Failed: 2, LongestGapSeconds: 1,
			Gaps: []result.Gap{{Port: 80, StartSeconds: 6.5, Seconds: 1, Failed: 1}},
		}},
		Differences: []result.Difference{
			{Object: "deployment/web", What: "not ready", From: "ready", To: "pod/web-x7k2p is Running and not ready"},
		},
	}}
}

func TestBrowserARehearsalLeadsToWhatTheUpgradeBroke(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, drainedAway(t)))
	assert.Check(t, cmp.Contains(b.text(".item"), "the lock is taken"))
	b.click(".item h2 a")
	assert.Check(t, cmp.Regexp(`(?s)6\.0+s.*CrashLoopBackOff`, b.text("[aria-selected=true]")))
	b.click(".track ~ p a")
	assert.Check(t, cmp.Regexp(`(?s)7\.0+s.*service/web`, b.text("[aria-selected=true]")))
}
