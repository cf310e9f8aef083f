//go:build browser

package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/timeline"
)

var pictures = flag.String("pictures", "", "a folder for screenshots")

// browser is headless Chromium, through WebDriver.
type browser struct {
	testing.TB
	url string
}

func newBrowser(t testing.TB) *browser {
	t.Helper()
	driver := exec.CommandContext(t.Context(), "chromedriver", "--port=0")
	output, err := driver.StdoutPipe()
	assert.NilError(t, err)
	driver.Cancel = func() error { return nil } // it must first close the browser
	assert.NilError(t, driver.Start())
	t.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() })
	b, started := &browser{TB: t}, regexp.MustCompile(`successfully on port (\d+)`)
	for lines := bufio.NewScanner(output); b.url == "" && lines.Scan(); {
		if port := started.FindStringSubmatch(lines.Text()); port != nil {
			b.url = "http://127.0.0.1:" + port[1] + "/session"
		}
	}
	flags := []string{
		"--headless", "--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	var session struct{ SessionID string }
	b.call(http.MethodPost, "", &session, `{"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": %s}}}}`,
		quoted(flags))
	b.url += "/" + session.SessionID
	t.Cleanup(func() { b.call(http.MethodDelete, "", new(any), "") })
	b.resize(1300)
	return b
}

func quoted(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func (b *browser) call(method, path string, into any, format string, args ...any) {
	b.Helper()
	//nolint:noctx // clean-up calls it too
	request, err := http.NewRequest(method, b.url+path, bytes.NewReader(fmt.Appendf(nil, format, args...)))
	assert.NilError(b, err)
	response, err := http.DefaultClient.Do(request)
	assert.NilError(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NilError(b, err)
	assert.Equal(b, response.StatusCode, http.StatusOK, "%.500s", body)
	assert.NilError(b, json.Unmarshal(body, &struct{ Value any }{into}))
}

func (b *browser) devTools(command, params string) {
	b.call(http.MethodPost, "/goog/cdp/execute", new(any), `{"cmd": %q, "params": %s}`, command, params)
}

func (b *browser) resize(width int) {
	b.devTools("Emulation.setDeviceMetricsOverride",
		fmt.Sprintf(`{"width": %d, "height": 1400, "deviceScaleFactor": 1, "mobile": false}`, width))
}

func (b *browser) open(path string) {
	b.call(http.MethodPost, "/url", new(any), `{"url": %q}`, "file://"+path)
}

func (b *browser) eval(expression string) (text string) {
	b.Helper()
	b.call(http.MethodPost, "/execute/sync", &text, `{"script": %s, "args": []}`, quoted("return String("+expression+")"))
	return text
}

func (b *browser) text(selector string) string {
	return b.eval(fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

// WebDriver's codes for keys.
const tab, enter, end = "\ue004", "\ue007", "\ue010"

func (b *browser) press(keys string) {
	for _, key := range keys {
		b.call(http.MethodPost, "/actions", new(any),
			`{"actions": [{"type": "key", "id": "k", "actions": [{"type": "keyDown", "value": "%c"}, {"type": "keyUp", "value": "%[1]c"}]}]}`, key)
	}
}

func (b *browser) picture(name string) {
	if *pictures != "" {
		var png []byte
		b.call(http.MethodGet, "/screenshot", &png, "")
		assert.NilError(b, os.WriteFile(filepath.Join(*pictures, name+".png"), png, 0o600))
	}
}

func saved(t testing.TB, r *Report) string {
	t.Helper()
	dir := t.TempDir()
	assert.NilError(t, r.Save(dir))
	return filepath.Join(dir, "report.html")
}

// long is a run with so many events, of which the last is hostile and is the evidence.
func long(t testing.TB, events int) *Report {
	t.Helper()
	r := ran("1.34.3", judge.Bug, "")
	r.Dir = t.TempDir()
	w, err := timeline.Create(filepath.Join(r.Dir, result.TimelineFile), timeline.Start{})
	assert.NilError(t, err)
	for i := range events - 1 {
		w.Add(timeline.Entry{Event: &timeline.Event{
			Kind: "Pod", Name: "web", Type: "Normal", Reason: "Pulled", Message: fmt.Sprintf("number%d.", i),
		}})
	}
	w.Add(timeline.Entry{Event: &timeline.Event{
		Kind: "Pod", Name: "web", Type: "Warning", Reason: "Failed", Source: "kubelet", Message: hostile,
	}})
	assert.NilError(t, w.Close())
	return &Report{Version: Version, Results: []result.Result{r}}
}

func TestBrowserALongTimelineWorksByKeyboard(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, long(t, 100_000)))
	assert.Check(t, cmp.Contains(b.text("[role=status]"), "100000 of 100000 entries"))
	b.eval(`document.querySelector(".quote a").focus()`)
	b.press(enter)
	assert.Check(t, cmp.Contains(b.text("[aria-selected=true]"), "<script>alert(1)</script>"))
	assert.Check(t, cmp.Equal(b.eval(`document.querySelectorAll("script").length`), "2"))
	b.press("/number77777." + enter)
	assert.Check(t, cmp.Contains(b.text("[role=status]"), "1 of 100000 entries"))
	assert.Check(t, cmp.Contains(b.text(".detail"), "number77777."))
	b.eval(`document.querySelector(".quote a").click()`)
	b.press("++")
	assert.Check(t, cmp.Regexp(`^\d{1,5} of 100000`, b.text("[role=status]")))
	b.press("0" + end)
	assert.Check(t, cmp.Contains(b.text(".detail"), "Warning Failed"))
	b.press(tab)
	assert.Check(t, cmp.Equal(b.eval(`document.activeElement.matches(".list")`), "false"))
}

func TestBrowserABisectFitsEveryScreen(t *testing.T) {
	fixed, bug := recorded(t, judge.Fixed), recorded(t, judge.Bug)
	b := newBrowser(t)
	b.open(saved(t, &Report{
		Results: []result.Result{bug, fixed}, Bisect: &result.Bisect{Scenario: bug.Scenario, Before: &fixed, After: &bug},
	}))
	assert.Check(t, cmp.Contains(b.text("h1"), "the bug arrives between 1.33.4 → 1.34.0"))
	b.picture("light")
	b.eval(`document.querySelector(".list").focus()`)
	b.press("/waiting.reason CreateContainerError" + enter)
	assert.Check(t,
		cmp.Contains(b.text(".detail"), "+ status.containerStatuses[web].state.waiting.reason: CreateContainerError"))
	light := b.eval("getComputedStyle(document.body).backgroundColor")
	b.devTools("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "dark"}]}`)
	assert.Check(t, b.eval("getComputedStyle(document.body).backgroundColor") != light)
	b.picture("dark")
	b.resize(360)
	assert.Check(t, cmp.Equal(b.eval("document.documentElement.scrollWidth <= innerWidth"), "true"))
	b.picture("phone")
}

func TestBrowserDrawsAGapUnderItsStage(t *testing.T) {
	b := newBrowser(t)
	b.open(saved(t, rehearsal(1)))
	const inside = `((gap, stage) => gap.width > 0 && gap.left > stage.left && gap.right < stage.right)(
		...[".gap", ".stage:last-child"].map(s => document.querySelector(s).getBoundingClientRect()))`
	for _, width := range []int{1300, 360} {
		b.resize(width)
		assert.Check(t, cmp.Equal(b.eval(inside), "true"))
		assert.Check(t, cmp.Equal(b.eval("document.documentElement.scrollWidth <= innerWidth"), "true"))
	}
}

func BenchmarkBrowserOpens100000Entries(b *testing.B) {
	chromium, path := newBrowser(b), saved(b, long(b, 100_000))
	for b.Loop() {
		chromium.open(path)
		chromium.text("[role=option]")
	}
}
