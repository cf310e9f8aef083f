package redact

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// eachString replaces each string under a value with what change makes of it. key is the field or the key that it
// is in.
// It reaches fields that are added later, so that none is shown whole by oversight. It passes over the values of named
// string types, such as verdicts, which come from a fixed list.
func eachString(value reflect.Value, key string, change func(key, text string) string) {
	switch value.Kind() {
	case reflect.String:
		if value.Type() != reflect.TypeFor[string]() {
			return
		}
		if changed := change(key, value.String()); changed != value.String() {
			value.SetString(changed)
		}
	case reflect.Pointer:
		eachString(value.Elem(), key, change)
	case reflect.Slice:
		for i := 0; i < value.Len() && value.Type().Elem().Kind() != reflect.Uint8; i++ {
			eachString(value.Index(i), key, change)
		}
	case reflect.Map:
		for name, item := range value.Seq2() {
			copied := reflect.New(item.Type()).Elem()
			copied.Set(item)
			eachString(copied, key+"."+name.String(), change)
			if !reflect.DeepEqual(copied.Interface(), item.Interface()) {
				value.SetMapIndex(name, copied)
			}
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if member := value.Field(i); member.CanInterface() && !member.IsZero() {
				eachString(member, value.Type().Field(i).Name, change)
			}
		}
	default:
	}
}

var (
	// ownFields have what relapse itself has made: paths that must open, and versions.
	ownFields = setOf(
		`Dir Recording Folder Out Kubeconfig DockerHost Scenario Case Kubernetes ControlPlane UpgradeFrom Origin
		Runtime RuntimeVersion RuntimeAsked EtcdVersion Fidelity Cluster Fate Plan Manifests Unaffected`)
	// nameFields say what an entry or a result is about.
	nameFields = setOf(
		`APIVersion Kind Namespace Namespaces ListedIn Name Object UID By Pod Container Node Sidecar Unit Step
		Type Source Client ClientNamespace Verb Resource Journal Log Value`)
	version = regexp.MustCompile(`^1\.\d+\.\d+$`)
)

// Hide hides the secrets in a result, a report or another answer, in place. Its structure, verdicts and paths stay.
func (r *Redactor) Hide(pointer any) {
	eachString(reflect.ValueOf(pointer), "", func(key, text string) string {
		switch name, isVar := strings.CutPrefix(key, "Vars."); {
		case isVar:
			return r.Vars(map[string]string{name: text})[name]
		case ownFields[key], (key == "From" || key == "To") && version.MatchString(text):
			return text
		case nameFields[key] && key != "Log":
			return r.Name(text)
		}
		return r.Text(text)
	})
}

// nameKey matches the keys of an object under which there are names, or words and numbers that Kubernetes defines.
var nameKey = regexp.MustCompile(
	`^(name|namespace|kind|apiVersion|type|phase|reason|uid|image|manager|operation|operator|` +
		`protocol|port|targetPort|qosClass|resourceVersion|labels|matchLabels|selector|nodeSelector|` +
		`limits|requests|capacity|` +
		`allocatable|allocatedResources|serviceAccount|ip|conditions)$|(Name|Policy|IP|IPs|ID)$`)

// state hides the secrets in the strings of an object. It leaves all else as it was written. renamed is set if a key
// has changed, which no judge could tell from a missing one.
func (r *Redactor) state(state json.RawMessage) (hidden json.RawMessage, renamed bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(string(state)), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	// keys has the present key of each open object, and for each open list the key that it is under.
	keys, done := []string{""}, 0
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return append(hidden, state[done:]...), renamed
		}
		switch token.Kind() {
		case '{', '[':
			keys = append(keys, keys[len(keys)-1])
		case '}', ']':
			keys = keys[:len(keys)-1]
		case '"':
			text, end := token.String(), int(decoder.InputOffset())
			kind, count := decoder.StackIndex(decoder.StackDepth())
			isKey := kind == '{' && count%2 == 1
			if isKey {
				keys[len(keys)-1] = text
			}
			if changed := r.field(keys, isKey, text); changed != text {
				hidden = append(append(hidden, state[done:startOfString(state, end)]...), `"`+inJSON(changed)+`"`...)
				done, renamed = end, renamed || isKey && !slices.Contains(keys, "managedFields")
			}
		default:
		}
	}
}

// field hides the secrets in one string of an object.
func (r *Redactor) field(keys []string, isKey bool, text string) string {
	if isKey {
		return r.Name(text)
	}
	prose := r.Text(text)
	if prose == text {
		return text
	}
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		return text
	}
	if keys[len(keys)-1] != "message" && slices.ContainsFunc(keys[max(0, len(keys)-3):], nameKey.MatchString) {
		return r.Name(text)
	}
	return prose
}

// startOfString finds the opening quote of the JSON string that ends before end.
func startOfString(text []byte, end int) int {
	for at := end - 2; ; at-- {
		if text[at] == '"' && (at == 0 || text[at-1] != '\\') {
			return at
		}
	}
}
