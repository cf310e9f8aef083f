package identify

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relapse-project/relapse/internal/release"
)

// role says whose version a text gives.
type role int

const (
	// inProse is a version of Kubernetes that a person wrote.
	inProse role = iota
	ofClient
	ofServer
	ofKubelet
	// saidToWork is one that has the fix, or on which things went well. It is not where the failure was seen.
	saidToWork
	// upgradedTo ends an upgrade of something that the text does not call Kubernetes.
	upgradedTo
	roles
)

// maxVersions limits those kept for a role. A cluster has a few.
const maxVersions = 16

// versions has the releases that the input names.
type versions [roles][]release.Version

// upToNumber is what the formats of kubectl version have between a heading and its number.
const upToNumber = `\W+(?:version\.Info[^}]*GitVersion\W+|(?:\w+\W+){1,14}?gitVersion\W+)?v?$`

var (
	versionAt = regexp.MustCompile(`^1\.\d{1,2}(?:\.\d{1,3})?`)
	// notVersion follows a number that is an address, a size or a time.
	notVersion = regexp.MustCompile(`^(?:\.?\d|[a-wyzA-Z%µ])`)
	// distribution follows the version of a distribution of Kubernetes.
	distribution = regexp.MustCompile(`^(?:-gke|-eks|\+k3s|-k3s|\+rke2|\+k0s|\+vmware|\+IKS|-aliyun|-tke)`)

	// These are tried, in order, on the text before a number.
	clientBefore = regexp.MustCompile(`(?i)client ?version` + upToNumber + `|kubectl(?: version)?[ :]+v?$`)
	serverBefore = regexp.MustCompile(`(?i)server ?version` + upToNumber + `|` +
		`kube-(?:apiserver|controller-manager|scheduler)(?:-\w+)?:v$`)
	kubeletBefore = regexp.MustCompile(`(?i)kubelet[ _]?version\W+v?$|kubelet --version\s+Kubernetes v$|` +
		`\s(?:Not)?Ready\S*[ \t]+(?:\S+[ \t]+)?\d\w*[ \t]+v$`)
	proseBefore = regexp.MustCompile(`(?i)\b(?:kubernetes|k8s|kube|kubelet|kubeadm|k3s|rke2|microk8s|eks|gke|aks|` +
		`clusters?|nodes?|node ?pools?|control.plane)(?:[\W_]+` +
		`(?:server|version|release|that|which|is|are|was|on|at|runs?|running|to|with|upgraded?|updated?|use|` +
		`kubectl)){0,4}[\W_]+v?$`)

	// These say that a release is sound, unless a negation turns them round.
	worksBefore = regexp.MustCompile(`(?i)((?:not|n['’]t|never|no longer) (?:\w+ )?)?` +
		`(?:\b(?:works|worked|(?:used to|was|were) work\w*|fine|fixed)|` +
		`(?:not|n['’]t) (?:happen|occur|reproduc|affect)\w*)` +
		`(?: (?:it|this|fine|well|correctly|as expected))* (?:in|on|with|under) ` +
		`(?:(?:kubernetes|k8s|version) )*\W?v?$`)
	worksAfter = regexp.MustCompile(`(?i)^[\w.+-]*\W? (?:\w+ ){0,4}?(?:work(?:s|ed)|(?:is|was) (?:fine|` +
		`not affected))\b`)

	// boundBefore makes a number the end of a range of releases, which it is not in.
	boundBefore = regexp.MustCompile(`(?i)\b(?:before|prior to|(?:older|earlier|lower) than) (?:\w+ ){1,2}v?$`)

	// openShift finds a release of OpenShift, whose reports seldom name that of Kubernetes.
	openShift = regexp.MustCompile(`(?i)\b(?:openshift|ocp|okd)(?:[ -](?:container platform|enterprise|origin|node))?` +
		`(?: version)?[ :-]+v?([34])\.(\d{1,2})\b`)

	// A change of release is often told without the word Kubernetes next to either number.
	change   = regexp.MustCompile("^[\\w.+`-]*\\s*(?:to|->|→|=>)\\s*`?v?(1\\.\\d{1,2}(?:\\.\\d{1,3})?)")
	changeOf = regexp.MustCompile(`(?i)\b(?:kubernetes|k8s|kubelet|k3s|rke2|eks|gke|aks|cluster|node|pool)s?` +
		`\W+(?:\w+\W+){0,2}from\W+v?$`)
	upgradeOf  = regexp.MustCompile(`(?i)\b(?:upgrad|updat)\w*\W+(?:\w+\W+){0,3}from\W+v?$`)
	changeBack = regexp.MustCompile(`(?i)(?:downgrad|revert|roll\w* ?back)[^\n"]*$`)
)

// read notes the versions in a passage. Only what a person wrote is read as prose.
func (v *versions) read(p *passage, path string, byPerson bool) {
	byPerson = byPerson && (p.form == prose || p.form == tableRow)
	if !p.aboutFix {
		v.readText(p.text, path, byPerson)
		return
	}
	var told versions
	told.readText(p.text, path, byPerson)
	for _, version := range slices.Concat(told[ofServer], told[ofKubelet], told[inProse], told[saidToWork]) {
		v.add(saidToWork, []byte(version.String()))
	}
}

// readOpenShift notes the minor of Kubernetes that each release of OpenShift in a text is built on.
func (v *versions) readOpenShift(text []byte) {
	for _, found := range openShift.FindAllSubmatch(text, maxVersions) {
		minor, _ := strconv.Atoi(string(found[2])) // it is two digits
		switch {
		case found[1][0] == '3':
		case minor < 3: // OpenShift passed over 1.15
			minor += 12
		default:
			minor += 13
		}
		v.add(inProse, fmt.Appendf(nil, "1.%d", minor))
	}
}

func (v *versions) readText(text []byte, path string, byPerson bool) {
	if byPerson {
		v.readOpenShift(text)
	}
	for at := 0; ; at += 2 {
		next := bytes.Index(text[at:], []byte("1."))
		if next < 0 {
			return
		}
		at += next
		if !startsNumber(text, at, byPerson) {
			continue
		}
		number := versionAt.Find(text[at:min(len(text), at+12)])
		before, after := text[max(0, at-320):at], text[at+len(number):min(len(text), at+len(number)+48)]
		if number == nil || notVersion.Match(after) {
			continue
		}
		near := before[max(0, len(before)-96):]
		switch {
		case strings.HasSuffix(path, "kubernetes-version.txt"): // of kind export logs
			v.add(ofKubelet, number)
		case !byPerson && !mayBeStated(near):
		case clientBefore.Match(before):
			v.add(ofClient, number)
		case serverBefore.Match(before):
			v.add(ofServer, number)
		case kubeletBefore.Match(near):
			v.add(ofKubelet, number)
		case byPerson:
			at += v.readProse(near, number, after)
		}
	}
}

// startsNumber says whether "1." at that place starts a word. Programs always print the v.
func startsNumber(text []byte, at int, byPerson bool) bool {
	if at == 0 {
		return false
	}
	return text[at-1] == 'v' || byPerson && bytes.IndexByte([]byte(" \t\n`(*\"':=_"), text[at-1]) >= 0
}

var statingWords = []string{"etVersion", "et Version", "itVersion", "er Version", "nt Version", "kube-", "Ready"}

// mayBeStated spares the expressions the image tags and labels of a dump.
func mayBeStated(before []byte) bool {
	return slices.ContainsFunc(statingWords, func(word string) bool { return bytes.Contains(before, []byte(word)) })
}

// readProse returns how many further bytes it has dealt with.
func (v *versions) readProse(before, number, after []byte) int {
	named := proseBefore.Match(before) || distribution.Match(after)
	if to := change.FindSubmatchIndex(after); to != nil && (named || changeOf.Match(before)) {
		// People write about the release that they went to, unless they went back.
		good, bad := number, after[to[2]:to[3]]
		if changeBack.Match(before) {
			good, bad = bad, good
		}
		v.add(saidToWork, good)
		v.add(inProse, bad)
		return len(number) + to[1] - 2
	} else if to != nil && upgradeOf.Match(before) {
		v.add(upgradedTo, after[to[2]:to[3]])
	}
	works := worksBefore.FindSubmatch(before)
	switch {
	case works != nil && works[1] == nil, works == nil && named && worksAfter.Match(after):
		v.add(saidToWork, number)
	case named && !boundBefore.Match(before):
		v.add(inProse, number)
	}
	return 0
}

func (v *versions) add(r role, text []byte) {
	version, err := release.ParseVersion(string(text))
	if err == nil && len(v[r]) < maxVersions && !slices.Contains(v[r], version) {
		v[r] = append(v[r], version)
	}
}

// Releases returns the releases on which a report says that it fails, and those on which it says that it works.
// The first are those of the component or, failing that, of the cluster or its kubectl.
func Releases(report []byte, component string) (bad, good []release.Version) {
	var v versions
	split := splitter{emit: func(p *passage) { v.read(p, "", true) }, byPerson: true}
	_ = eachLine(bytes.NewReader(report), make([]byte, 8*maxPiece), split.add) // memory is read without fail
	split.flush()
	for _, whose := range []string{component, "apiserver", "kubectl"} {
		if bad, _ = v.of(whose); len(bad) > 0 {
			break
		}
	}
	return bad, v[saidToWork]
}

// of returns the releases that a component may run, from the best source that there is, and words for that source.
func (v *versions) of(component string) ([]release.Version, string) {
	order := []role{ofServer, ofKubelet, inProse}
	switch {
	case runsOnNodes(component):
		order = []role{ofKubelet, ofServer, inProse}
	case component == "kubectl":
		order = []role{ofClient}
	}
	for _, r := range order {
		if len(v[r]) > 0 {
			return v[r], [roles]string{"the text names", "kubectl is", "the server runs", "a kubelet runs"}[r]
		}
	}
	return nil, ""
}

// ofSkewedNodes returns the releases that a node may run besides the server's, if only the server's is stated.
func (v *versions) ofSkewedNodes(component string) []release.Version {
	if !runsOnNodes(component) || len(v[ofKubelet]) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(v[inProse], v[upgradedTo]), func(told release.Version) bool {
		return !slices.ContainsFunc(v[ofServer], func(server release.Version) bool {
			return isNear(told, func(near release.Version) bool { return near.Minor == server.Minor })
		})
	})
}

func runsOnNodes(component string) bool { return component == "kubelet" || component == "kube-proxy" }
