package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/relapse-project/relapse/internal/scenario"
)

const notSet = "not set"

// madeOnOneSide says whether only one release was given the object, or only there did the application make it.
func (c *comparison) madeOnOneSide(n name) bool {
	if c.from.sent[n] != nil || c.to.sent[n] != nil {
		return c.from.sent[n] == nil || c.to.sent[n] == nil
	}
	return c.from.installed[n] == nil && (c.from.objects[n] == nil) != (c.to.objects[n] == nil)
}

func (c *comparison) presence() {
	for _, n := range keysOf(c.names) {
		switch {
		case c.anyRejected || !c.madeOnOneSide(n): // a chart stops at a hook that fails
		case c.ownRelease() && c.from.sent[n].isHook():
		case c.to.sent[n] == nil && c.to.objects[n] == nil, c.from.sent[n] != nil:
			d := c.add(n, "no longer made", "", "made", "not made")
			if stored := c.from.objects[n]; stored != nil && c.to.objects[n] == nil {
				there := objectSign(stored.calledBy(n), n, "").shown
				d.sign = &sign{shown: not(there), opposite: &there, passing: true}
			}
		default:
			c.add(n, "newly made", "", "not made", "made").Normal = c.ownRelease()
		}
	}
}

func differing(from, to map[string]string) []string {
	paths := keysOfBoth(from, to)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		// A mapping that is empty on one side differs by what it has on the other.
		return from[path] == to[path] || from[path]+to[path] == "{}" &&
			slices.ContainsFunc(paths, func(other string) bool { return inside(other, path) })
	})
}

func paired(from, to *object) bool {
	return from != nil && to != nil && !from.ambiguous && !to.ambiguous
}

// allocated matches the fields to which each cluster gives values of its own.
var allocated = regexp.MustCompile(`clusterIPs?\b|[nN]odePort$|volumeName$|claimRef\.|controller-uid"\]$|^secrets\[`)

// fields compares the manifests, and then what the clusters have made of them.
func (c *comparison) fields() {
	for _, n := range namesOf(keysOf(c.to.sent), keysOf(c.to.objects)) {
		var written []string
		if paired(c.from.sent[n], c.to.sent[n]) {
			from, to := manifestFields(c.from.sent[n]), manifestFields(c.to.sent[n])
			written = differing(from, to)
			for _, path := range written {
				d := c.addField(n, path, from[path], to[path])
				d.written, d.Normal = true, c.ownRelease()
			}
		}
		if !paired(c.from.objects[n], c.to.objects[n]) {
			continue
		}
		from, to := storedFields(c.from.objects[n]), storedFields(c.to.objects[n])
		for _, path := range differing(from, to) {
			if !allocated.MatchString(path) && !slices.Contains(written, path) {
				c.addField(n, path, from[path], to[path]).Normal = c.ownRelease() || c.defaulted(n, path)
			}
		}
	}
}

func manifestFields(o *object) map[string]string {
	all := o.fields()
	for _, key := range []string{"name", "labels", "annotations", "finalizers"} {
		o.part(all, "metadata", key)
	}
	return all
}

// storedFields has the status too, where it is the application that writes it.
func storedFields(o *object) map[string]string {
	all := o.fields()
	if o.ref().BuiltIn() {
		o.part(all, "status", "phase")
		return all
	}
	o.part(all, "status")
	maps.DeleteFunc(all, func(path, _ string) bool { return strings.HasPrefix(path, "status.conditions[") })
	return all
}

func (c *comparison) addField(n name, path, from, to string) *Difference {
	const longest = 200
	d := c.add(n, "field "+path, "", cmp.Or(from, notSet), cmp.Or(to, notSet))
	d.values = &[2]string{from, to}
	if n.kind() == "secret" && !strings.HasPrefix(path, "metadata") && path != "type" {
		d.From, d.To = describeSecret(from, "one value"), describeSecret(to, "another value")
		return d
	}
	stored := c.to.objects[n]
	if stored != nil && to != "" && len(to) < longest && to != "{}" && storedFields(stored)[path] == to {
		cel := fmt.Sprintf("string(self.%s) == %q", path, to)
		d.sign = objectSign(stored.calledBy(n), n, cel)
	}
	return d
}

func describeSecret(value, text string) string {
	if value == "" {
		return notSet
	}
	return text
}

// defaulted says whether a stored field's value is the API server's own on both releases: no manifest has the field,
// and no program or webhook of the application's can have set it.
func (c *comparison) defaulted(n name, path string) bool {
	if strings.HasPrefix(path, "status.") {
		return false
	}
	for _, s := range []*Behaviour{c.from, c.to} {
		if value := s.installed[n].fields()[path]; value != "" && value != "{}" || s.mayMutate(s.objects[n]) {
			return false
		}
		// Who creates an object comes to own its defaults too. They are known from the manifests of its kind.
		if s.objects[n].writtenByApplication(path) && (s.installed[n] != nil || !c.defaultOfKind(n, path)) {
			return false
		}
	}
	return true
}

func (c *comparison) defaultOfKind(like name, path string) bool {
	for n := range c.to.installed {
		if n.kind() != like.kind() || !paired(c.from.objects[n], c.to.objects[n]) || c.from.installed[n] == nil {
			continue
		}
		same := func(other string) bool { return anyItem(other) == anyItem(path) && c.defaulted(n, other) }
		if slices.ContainsFunc(differing(c.from.objects[n].fields(), c.to.objects[n].fields()), same) {
			return true
		}
	}
	return false
}

// mayMutate says whether the application has a webhook for the object's kind. What one sets has no owner.
func (s *Behaviour) mayMutate(o *object) bool {
	means := func(resource string) bool { return resource == "*" || scenario.ParseRef(resource).IsKind(o.GetKind()) }
	for n, manifest := range s.installed {
		var config admissionv1.MutatingWebhookConfiguration
		if n.kind() != "mutatingwebhookconfiguration" ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, &config) != nil {
			continue
		}
		for _, webhook := range config.Webhooks {
			for _, rule := range webhook.Rules {
				if slices.ContainsFunc(rule.Resources, means) || slices.Contains(rule.Resources, "*/*") {
					return true
				}
			}
		}
	}
	return false
}
