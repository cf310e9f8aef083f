package identify

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
)

// logOf says whose log a text is. Either part may be unknown.
type logOf struct {
	pod    Object
	writer string
}

// anyPod is the writer of the log of a pod that is no part of Kubernetes.
const anyPod = "pod"

// programs maps the names of units, static pods and event sources to the words of a phrase's `from`.
var programs = []struct {
	name   *regexp.Regexp
	writer string
}{
	{regexp.MustCompile(`kubelet|(origin|openshift)-node`), "kubelet"},
	{regexp.MustCompile(`kube-apiserver`), "apiserver"},
	{regexp.MustCompile(`kube-controller-manager`), "controller-manager"},
	{regexp.MustCompile(`(kube|default)-scheduler`), "scheduler"},
	{regexp.MustCompile(`kube-proxy`), "kube-proxy"},
	{regexp.MustCompile(`^etcd`), "etcd"},
	{regexp.MustCompile(`^(containerd|crio|dockerd)`), "runtime"},
}

func programNamed(name string) string {
	for _, program := range programs {
		if program.name.MatchString(name) {
			return program.writer
		}
	}
	return ""
}

func logOfPod(namespace, name string) logOf {
	log := logOf{Object{"pod", namespace, name}, programNamed(name)}
	if log.writer == "" || log.writer == "kubelet" || log.writer == "runtime" {
		log.writer = anyPod
	}
	return log
}

// podLogs are the places of a pod's log in a dump.
var podLogs = []*regexp.Regexp{
	// must-gather
	regexp.MustCompile(`(?:^|/)namespaces/(?P<namespace>[^/]+)/pods/(?P<name>[^/]+)/.*\.log`),
	// kind export logs
	regexp.MustCompile(`(?:^|/)pods/(?P<namespace>[a-z0-9-]+)_(?P<name>[a-z0-9.-]+)_[0-9a-f-]+/`),
	// the same
	regexp.MustCompile(`(?:^|/)containers/(?P<name>[a-z0-9.-]+)_(?P<namespace>[a-z0-9-]+)_[^/]+\.log`),
	// cluster-info dump
	regexp.MustCompile(`(?:^|/)(?P<namespace>[a-z0-9-]+)/(?P<name>[a-z0-9.-]+)/logs\.txt$`),
}

// logAt reads a file's path. inDump is the part of it below the folder or archive that was named.
func logAt(path, inDump string) logOf {
	for _, layout := range podLogs {
		if m := layout.FindStringSubmatch(filepath.ToSlash(inDump)); m != nil {
			return logOfPod(m[layout.SubexpIndex("namespace")], m[layout.SubexpIndex("name")])
		}
	}
	if base := filepath.Base(path); strings.Contains(base, ".log") {
		return logOf{writer: programNamed(base)}
	}
	return logOf{}
}

var (
	journalUnit = regexp.MustCompile(`^\s*(?:[A-Z][a-z]{2} [ \d]?\d [\d:.]+|` +
		`\d{4}-\d\d-\d\dT\S+) \S+ ([\w.@-]+)(?:\[\d+\])?: `)
	eventSource = regexp.MustCompile(`(?:[\s({]|omponent"?: "?)(kubelet|default-scheduler)(?:[\s,)"]|$)`)
	// signs are the source files, event reasons and container states that only one program has.
	signs = []struct {
		sign   *regexp.Regexp
		writer string
	}{
		{regexp.MustCompile(`\b(?:(?:kubelet\w*|kuberuntime_\w+|pod_workers|remote_runtime|prober|` +
			`status_manager)\.go:\d+|` +
			`(?:Create|Run)Container(?:Config)?Error|Warning\s+(?:Failed|FailedMount|FailedSync|Unhealthy|` +
			`NodeAffinity)\s)`), "kubelet"},
		{regexp.MustCompile(`\b(?:schedule_one\.go:\d+|FailedScheduling|PodScheduled)`), "scheduler"},
	}
)

// writerOf names the program that wrote a passage, or returns "".
func writerOf(p *passage) string {
	if p.log.writer != "" && (p.log.pod.Name != "" || p.form == logEntry) {
		return p.log.writer
	}
	if unit := journalUnit.FindSubmatch(p.text); unit != nil && programNamed(string(unit[1])) != "" {
		return programNamed(string(unit[1]))
	}
	if p.form == eventRow || p.form == manifest && bytes.Contains(p.text, []byte("involvedObject")) {
		if source := eventSource.FindSubmatch(p.text); source != nil {
			return programNamed(string(source[1]))
		}
	}
	return ""
}

// showsSignOf says whether a passage has a mark of that program. Prose may mix several, so a sign rules out no other.
func showsSignOf(p *passage, writer string) bool {
	for _, known := range signs {
		if known.writer == writer && known.sign.Match(p.text) {
			return true
		}
	}
	return false
}
