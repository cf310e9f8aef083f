package identify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Object is the API object that a text is about. Its kind is in lower case. Without a name it is no object.
type Object struct {
	Kind      string `json:"kind" yaml:"kind"`
	Namespace string `json:"namespace" yaml:"namespace"`
	Name      string `json:"name" yaml:"name"`
}

func (o Object) String() string {
	if o.Name == "" {
		return ""
	}
	return cmp.Or(o.Kind, "object") + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// workloads has "" for the items of a YAML list, which do not say their kind.
var workloads = []string{
	"", "deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob", "replicationcontroller",
}

// sameAs says whether both are one object, or one is a pod that the other made.
func (o Object) sameAs(other Object) bool {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return agree(o.Namespace, other.Namespace) &&
		(o.Name == other.Name && agree(o.Kind, other.Kind) || o.made(other) || other.made(o))
}

// generated is what controllers add to their own name: an ordinal, or up to two hashes, which have no vowels.
var generated = regexp.MustCompile(`^(-\d+|(-[b-df-hj-np-tv-z0-9]{6,10})?-[b-df-hj-np-tv-z0-9]{5})$`)

func (o Object) made(pod Object) bool {
	suffix, found := strings.CutPrefix(pod.Name, o.Name)
	return found && pod.Kind == "pod" && slices.Contains(workloads, o.Kind) && generated.MatchString(suffix)
}

func objectOf(p *passage) Object {
	var o Object
	switch p.form {
	case manifest:
		o = manifestObject(p.text, p.outer.Kind)
	case description:
		o = describedObject(p.text)
	case tableRow:
		if row := podRow.FindSubmatch(bytes.TrimSpace(p.text)); row != nil {
			o = Object{"pod", string(row[1]), string(row[2])}
		}
	case eventRow:
		o = cmp.Or(p.outer, mentionedPod(p.text))
	case logEntry:
		o = mentionedPod(p.text)
	case prose:
	}
	if o.Name == "" || len(o.Kind)+len(o.Namespace)+len(o.Name) > 400 {
		return p.log.pod
	}
	o.Kind = strings.ToLower(o.Kind)
	return o
}

// mention is how Kubernetes' programs and kubectl get events name a pod.
var mention = regexp.MustCompile(`^pod(?:` +
	`(?:=|\\*":| )\\*"(?P<namespace>[a-z0-9-]+)(?:\\*"/\\*"|/)(?P<name>[a-z0-9.-]+)\\*"|` +
	`(?: [0-9a-f-]{36} \(| )\\*"(?P<name>[a-z0-9.-]+)_(?P<namespace>[a-z0-9-]+)\(|` +
	`/(?P<name>[a-z0-9][a-z0-9.-]*)\s)`)

func mentionedPod(text []byte) Object {
	for at := 0; ; at++ {
		next := bytes.Index(text[at:], []byte("pod"))
		if next < 0 {
			return Object{}
		}
		at += next
		if at+3 >= len(text) || strings.IndexByte(`=\" /`, text[at+3]) < 0 {
			continue
		}
		if m := mention.FindSubmatch(text[at:min(len(text), at+400)]); m != nil {
			return Object{"pod", string(m[1]) + string(m[4]), string(m[2]) + string(m[3]) + string(m[5])}
		}
	}
}

var (
	describedName = regexp.MustCompile(`^Name:\s+(\S+)(?:\s+Namespace:\s+(\S+))?`)
	// kubectl describe does not print the kind. These headings tell the ones that matter here.
	describedKinds = []struct{ heading, kind string }{
		{"\nNode:", "pod"}, {"\nContainers:", "pod"}, {"\nRoles:", "node"}, {"\nPod Template:", "deployment"},
		{"\nReclaim Policy:", "persistentvolume"}, {"\nAccess Modes:", "persistentvolumeclaim"},
	}
)

func describedObject(text []byte) Object {
	m := describedName.FindSubmatch(text)
	if m == nil {
		return Object{}
	}
	o := Object{Namespace: string(m[2]), Name: string(m[1])}
	for _, known := range describedKinds {
		if o.Kind == "" && bytes.Contains(text, []byte(known.heading)) {
			o.Kind = known.kind
		}
	}
	return o
}

// header is the start of an API object. An event is about the object that it names.
type header struct {
	Kind      string `yaml:"kind"`
	Metadata  Object `yaml:"metadata"`
	Involved  Object `yaml:"involvedObject"`
	Regarding Object `yaml:"regarding"`
}

func manifestObject(text []byte, listKind string) Object {
	read := yamlHeader
	if hasPrefix(bytes.TrimSpace(text), "{") {
		read = jsonHeader
	}
	h := read(text)
	ofPod := bytes.Contains(text, []byte("containerStatuses")) || bytes.Contains(text, []byte("qosClass"))
	if listKind == "" && ofPod {
		listKind = "pod" // YAML gives a list's kind after its items
	}
	h.Metadata.Kind = cmp.Or(h.Kind, listKind)
	return cmp.Or(h.Involved, h.Regarding, h.Metadata)
}

// jsonHeader reads only as far as it must, so the text may be cut short.
func jsonHeader(text []byte) (h header) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	targets := map[json.Token]any{
		"kind": &h.Kind, "metadata": &h.Metadata, "involvedObject": &h.Involved, "regarding": &h.Regarding,
	}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err != nil || key == "spec" {
			break
		}
		err = decoder.Decode(cmp.Or[any](targets[key], new(json.RawMessage)))
	}
	return h
}

var yamlBody = regexp.MustCompile(`\n(?:  )?(?:spec|status|data|message):`)

func yamlHeader(text []byte) header {
	if at := yamlBody.FindIndex(text); at != nil {
		text = text[:at[0]]
	}
	items := make([]header, 1)
	var target any = &items[0]
	if hasPrefix(text, "- ") {
		target = &items
	}
	if err := yaml.Unmarshal(text, target); err != nil || len(items) == 0 {
		return header{} // pasted YAML is often broken, and is then about no known object
	}
	return items[0]
}
