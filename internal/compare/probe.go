package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/draft"
	"github.com/relapse-project/relapse/internal/scenario"
)

// The names of a probe's steps, and of the variable that has the time at which its upgrade began.
const (
	installStep     = "install"
	checkBeforeStep = "check-before"
	upgradeStep     = "upgrade"
	checkAfterStep  = "check-after"
	watchStep       = "watch"
	upgradeTime     = "began"
)

// Probe installs an application and watches it.
type Probe struct {
	App draft.App
	// Name is that of the scenario, and Dir names its files in messages.
	Name, Dir string
	// UpgradeFrom, if set, is the release that the cluster starts on.
	UpgradeFrom string
	// Timeout is how long pods may take to become ready, and Watch how long they are watched after that.
	Timeout, Watch time.Duration
}

// Scenario is the probe. Its verdict is fixed if it was watched to its end on a healthy cluster, whatever was seen.
func (p Probe) Scenario() (*scenario.Scenario, error) {
	return p.load("Installs the application and watches it", "fixed:\n  - step: {name: "+watchStep+"}\n")
}

// ErrNoSignature says that no difference can be written as a signature.
var ErrNoSignature = errors.New("none of the differences is something new on the later release")

// Bisectable returns a scenario that gives bug where the first of the differences shows, and fixed elsewhere.
func (p Probe) Bisectable(differences []Difference, from, to string) (*scenario.Scenario, error) {
	at := slices.IndexFunc(differences, func(d Difference) bool { return d.observation != "" && !d.Normal })
	if at < 0 {
		return nil, ErrNoSignature
	}
	d := differences[at]
	text := fmt.Sprintf("bug:\n  - %[1]s\n    for: 2s\nfixed:\n  - step: {name: %[2]s}\n  - %[1]s\n    absent: true\n    for: 5s\n", d.observation, watchStep)
	text += fmt.Sprintf("cases:\n  - {kubernetes: %s, expect: bug}\n", to)
	if p.UpgradeFrom == "" {
		text += fmt.Sprintf("  - {kubernetes: %s, expect: fixed}\n", from)
	}
	return p.load(d.Object+": "+d.What, text)
}

func (p Probe) load(summary, signatures string) (*scenario.Scenario, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: relapse/v1\nkind: Scenario\nname: %q\nsummary: %q\n", p.Name, summary)
	if len(p.App.Namespaces) > 0 {
		fmt.Fprintf(&text, "namespaces: [%s]\n", strings.Join(p.App.Namespaces, ", "))
	}
	install := func(name string, more ...string) string {
		return fmt.Sprintf("  - %s\n    name: %s\n    allowFailure: true\n", p.App.Step(append(more, "keepGoing: true")...), name)
	}
	// A chart's namespaces are known only once it is rendered.
	installed, err := p.App.Load(p.Dir, fmt.Appendf(nil, "%ssteps:\n%sfixed: [{step: {name: %s}}]", &text, install(installStep), installStep))
	if err != nil {
		return nil, err
	}
	if p.UpgradeFrom != "" {
		fmt.Fprintf(&text, "cluster: {upgradeFrom: %s}\n", p.UpgradeFrom)
	}
	waits := p.waits(installed)
	text.WriteString("steps:\n" + install(installStep) + waits)
	if p.UpgradeFrom != "" {
		text.WriteString(install(checkBeforeStep, "dryRun: true"))
		fmt.Fprintf(&text, "  - {exec: {in: node, command: [date, -u, '+%%FT%%TZ']}, saveAs: %s}\n", upgradeTime)
		fmt.Fprintf(&text, "  - {upgrade: all, name: %s}\n%s%s", upgradeStep, install(checkAfterStep, "dryRun: true"), waits)
	}
	fmt.Fprintf(&text, "  - {sleep: %s, name: %s}\n%s", p.Watch, watchStep, signatures)
	s, err := p.App.Load(p.Dir, []byte(text.String()))
	if err == nil {
		s.Generated = true
	}
	return s, err
}

// homes lists the namespaces that have objects. That of the run is empty.
func homes(s *scenario.Scenario) []string {
	namespaces := s.KeptNamespaces()
	for _, m := range s.Manifests() {
		if !m.Ref().ClusterWide() {
			namespaces = append(namespaces, m.Home)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// What a probe waits for the end of. A pod that has failed stays so, and a Job's next try may be seconds away.
const (
	podStarting = `self.status.phase != "Failed" && (` + notReady + ` || self.status.phase != "Succeeded" && ` +
		`has(self.metadata.ownerReferences) && self.metadata.ownerReferences.exists(o, o.kind == "Job"))`
	jobRunning = `!(has(self.spec.suspend) && self.spec.suspend) && !(has(self.status.conditions) && ` +
		`self.status.conditions.exists(c, c.type in ["Complete", "Failed"] && c.status == "True"))`
)

// makesPods is true of a workload, and of a custom object, for which an operator may make some.
func makesPods(m scenario.Manifest) bool {
	workloads := strings.Fields("Pod Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job CronJob")
	return !m.Ref().BuiltIn() || slices.Contains(workloads, m.Kind)
}

// waits go on until no pod is starting and no Job is running. They leave out a namespace in which nothing
// makes pods, since an absence there would have no witness.
func (p Probe) waits(s *scenario.Scenario) (text string) {
	const wait = "  - wait:\n      anyOf:\n%s      absent: true\n      for: 3s\n    timeout: %s\n    allowFailure: true\n"
	const item = "        - object: {ref: %s%s, cel: '%s'}\n"
	var busy string
	for _, namespace := range homes(s) {
		var kinds []string
		for _, m := range s.Manifests() {
			if m.Home == namespace && makesPods(m) {
				kinds = append(kinds, m.Ref().KindName())
			}
		}
		if len(kinds) > 0 {
			busy += fmt.Sprintf(item, "pod", draft.In(namespace), podStarting)
		}
		if slices.Contains(kinds, "job.batch") {
			busy += fmt.Sprintf(item, "job", draft.In(namespace), jobRunning)
		}
	}
	if busy == "" {
		return ""
	}
	return fmt.Sprintf(wait, busy, p.Timeout)
}
