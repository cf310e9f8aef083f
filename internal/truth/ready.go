package truth

import (
	"fmt"
	"strings"
)

// readyCase is an object that becomes ready if, and only if, its last container runs a sound script.
type readyCase struct {
	name, ref string
	// manifest has %s for the pod's spec. With again, a sound one is ready before it is applied.
	manifest string
	again    bool
	// sound and broken are scripts.
	sound, broken string
}

const (
	readyTemplate = "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}"
	readyPodSpec  = "terminationGracePeriodSeconds: 0, containers: [{name: main, image: busybox, " +
		"command: [sh, -c, %q]}]"
)

func workloadOf(kind, spec string) string {
	return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: web}, spec: {" + spec + readyTemplate + "}}"
}

const jobOf = "{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {backoffLimit: 0, " +
	"template: {spec: {restartPolicy: Never, %s}}}}"

// A broken container has no probe, and so is ready for as long as it runs.
var readyCases = []readyCase{
	{"deployment", "deployment/web", workloadOf("Deployment", ""), false, "sleep 3600", "sleep 1; exit 1"},
	{"rollout", "deployment/web", workloadOf("Deployment", ""), true, "sleep 7200", "exit 1"},
	{"on-delete", "statefulset/web", workloadOf("StatefulSet", "updateStrategy: {type: OnDelete}, "), false,
		"sleep 3600", "exit 1"},
	{"job-hangs", "job/web", jobOf, false, "true", "sleep 3600"},
	{"job-fails", "job/web", jobOf, false, "true", "false"},
}

func (c readyCase) entry(holds bool) Entry {
	manifest := func(script string) string { return fmt.Sprintf(c.manifest, fmt.Sprintf(readyPodSpec, script)) }
	f := file{shares: true, timeout: choose(holds, "", "8s"), steps: []string{"{apply: last.yaml}"}}
	if c.again {
		f.steps = []string{"{apply: first.yaml}", "{wait: {ready: " + c.ref + "}}", "{apply: last.yaml}"}
	}
	f.fixed = expecting(holds,
		[]string{"{ready: " + c.ref + "}", "{ready: " + strings.Split(c.ref, "/")[0] + ", for: 5s}"})
	return Entry{
		Name: "ready-" + c.name + choose(holds, "-sound", "-broken"), Row: "observation/ready",
		Right: verdictOn(holds), Body: f.String(),
		Files: map[string]string{
			"first.yaml": manifest("sleep 3600"), "last.yaml": manifest(choose(holds, c.sound, c.broken)),
		},
	}
}

// readiness adds, to what the pods of each shape show, the kinds that have a rule of their own.
func readiness() (all []Entry) {
	for _, c := range readyCases {
		all = append(all, c.entry(true), c.entry(false))
	}
	return all
}
