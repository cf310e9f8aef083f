package redact

import (
	"encoding/base64"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse-project/relapse/internal/scenario"
)

// LearnScenario takes the secrets of one case: those of its manifests, steps, signatures and variables.
func (r *Redactor) LearnScenario(s *scenario.Scenario) {
	r.learnName(s.Name)
	r.learnName(s.Case.Name)
	for _, step := range s.AllSteps() {
		r.learnStep(step)
	}
	r.learnWritten(s.Sidecars)
	for _, o := range s.Observations() {
		r.learnCredentials(o.Need().Probe.Path)
	}
	for _, vars := range []map[string]string{s.Vars, s.Case.Vars} {
		for name, value := range vars {
			if _, replaced := s.Overrides()[name]; !replaced && namesCredential(name) {
				r.Learn(value)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Overrides())) {
		r.learnVar(name, s.Overrides()[name])
	}
}

func (r *Redactor) learnStep(step scenario.Step) {
	r.learnName(step.Name)
	for _, m := range step.Manifests {
		r.learnObject(m.Body.Node(), m.Kind == "Secret")
	}
	if step.Helm != nil {
		r.learnObject(step.Helm.Values.Node(), false)
		for _, name := range step.Helm.ValuesFiles {
			r.LearnObject(step.Attached[step.Locate(name)], false)
		}
	}
	if p := step.Patch; p != nil {
		for _, patch := range append([]scenario.Document{p.Merge, p.Strategic}, p.JSON...) {
			r.learnObject(patch.Node(), scenario.ParseRef(p.Object).IsKind("Secret"))
		}
	}
	if step.Exec != nil {
		r.learnCommand(step.Exec.Command)
	}
	if r.learnCommand(step.Kubectl); createsSecret(strings.Join(step.Kubectl, " ")) {
		files, _ := step.Files() // checked on loading
		for _, content := range files {
			r.learnFile(string(content), step.Kubectl.Has("--from-env-file"))
		}
	}
	r.learnWritten(step.Fault)
}

func (r *Redactor) learnFile(content string, hasSettings bool) {
	if !hasSettings {
		r.Learn(content)
		return
	}
	for line := range strings.Lines(content) {
		if _, value, found := strings.Cut(line, "="); found {
			r.Learn(strings.TrimSpace(value))
		}
	}
}

// learnWritten takes the credentials in any part of a scenario.
func (r *Redactor) learnWritten(part any) {
	eachString(reflect.ValueOf(part), "", func(key, text string) string {
		if r.learnCredentials(text); namesCredential(key) {
			r.learnWhole(text)
		}
		return text
	})
}

var (
	createsSecret = regexp.MustCompile(`\bcreate\b.* secret `).MatchString
	namesKind     = regexp.MustCompile(`(?i)^secrets?(/|$)`).MatchString
	literal       = regexp.MustCompile(
		`--from-literal[= ](?:"[\w.-]+=([^"]*)"|'[\w.-]+=([^']*)'|[\w.-]+=` + aValue + `)`)
)

// LearnCommand takes the secrets in the words of a command of the host, and in its environment.
func (r *Redactor) LearnCommand(words, environment []string) {
	r.learnCommand(words)
	for _, setting := range environment {
		// A path, as in PWD, only says where something is.
		if name, value, _ := strings.Cut(setting, "="); namesSecret(name) && !path.IsAbs(value) {
			r.learnWhole(value)
		}
	}
}

// learnCommand takes the secrets in the arguments of a command, of which one may be a script.
func (r *Redactor) learnCommand(args []string) {
	line := strings.Join(args, " ")
	if !strings.Contains(line, "://") && !mentionsCredential(line) && !strings.Contains(line, "curl") {
		return
	}
	for i, arg := range args {
		r.learnCredentials(arg)
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && strings.HasPrefix(arg, "-") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		name, inner, _ := strings.Cut(value, "=")
		switch {
		case flag == "--from-literal" && (createsSecret(line) || namesSecret(name)),
			flag == "--env" && namesSecret(name):
			r.Learn(inner)
		case namesCredential(flag) && !strings.ContainsAny(flag, " /"):
			r.learnWhole(value)
		case (flag == "-u" || flag == "--user") && path.Base(args[0]) == "curl":
			_, password, _ := strings.Cut(value, ":")
			r.learnWhole(password)
		case flag == "-p" || flag == "--patch" || flag == "--overrides":
			r.LearnObject([]byte(value), slices.ContainsFunc(args, namesKind))
		}
	}
}

// learnCredentials takes what has the shape or the name of a credential in text, so that its other forms are known too.
func (r *Redactor) learnCredentials(text string) {
	for line := range strings.Lines(text) {
		for _, found := range credentialsIn(strings.TrimRight(line, "\r\n")) {
			r.Learn(line[found.start:found.end])
		}
	}
	if strings.Contains(text, "--from-literal") && createsSecret(text) {
		for _, match := range literal.FindAllStringSubmatchIndex(text, -1) {
			found := lastGroup(match, 0)
			r.learnWhole(text[found.start:found.end])
		}
	}
}

var (
	scheme    = regexp.MustCompile(`(?i)^(basic|bearer|token) `)
	reference = regexp.MustCompile(`^(\$\w+|\$\{.*\}|\$\(.*\)|\(\(.*\)\)|/(etc|var|run|mnt)/.*)$`)
)

// learnWhole takes a value whose name says that it is a secret, unless it only refers to one.
func (r *Redactor) learnWhole(value string) {
	if value = scheme.ReplaceAllString(value, ""); !reference.MatchString(value) && !vocabulary[bare(value)] {
		r.Learn(value)
	}
}

// LearnObject takes the secrets of an object or a patch, in JSON or YAML. What cannot be read has none.
func (r *Redactor) LearnObject(text []byte, isSecret bool) {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) == nil && len(document.Content) > 0 {
		r.learnObject(document.Content[0], isSecret)
	}
}

func (r *Redactor) learnObject(object *yaml.Node, isSecret bool) {
	if object == nil || scenario.Child(object, "type").Value == "helm.sh/release.v1" { // that is known by its shape
		return
	}
	if isSecret {
		r.learnSecret(object)
	}
	r.learnName(scenario.Child(scenario.Child(object, "metadata"), "name").Value)
	r.learnName(scenario.Child(scenario.Child(object, "metadata"), "namespace").Value)
	r.learnFields(object, "")
}

// learnSecret takes the values of a Secret, or of a patch of one.
func (r *Redactor) learnSecret(secret *yaml.Node) {
	for _, operation := range secret.Content {
		if secret.Kind == yaml.SequenceNode {
			r.learnSecret(operation)
		}
	}
	field, _, _ := strings.Cut(strings.TrimPrefix(scenario.Child(secret, "path").Value, "/"), "/")
	values := map[string]*yaml.Node{"data": scenario.Child(secret, "data"),
		"stringData": scenario.Child(secret, "stringData")}
	if values[field] != nil {
		values[field] = scenario.Child(secret, "value")
	}
	isToken := scenario.Child(secret, "type").Value == "kubernetes.io/service-account-token"
	for field, holder := range values {
		take := func(text string) {
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			r.Learn(text)
		}
		take(holder.Value)
		for pair := range slices.Chunk(holder.Content, 2) {
			if key := pair[0].Value; len(pair) == 2 && (!isToken || key != "ca.crt" && key != "namespace") {
				take(pair[1].Value)
			}
		}
	}
}

// learnFields takes the values that a key or a name marks as secret, anywhere in an object.
func (r *Redactor) learnFields(node *yaml.Node, key string) {
	switch node.Kind {
	case yaml.ScalarNode:
		if r.learnCredentials(node.Value); namesCredential(key) {
			r.learnWhole(node.Value)
		}
	case yaml.MappingNode:
		name := scenario.Child(node, "name").Value
		if value := scenario.Child(node, "value").Value; value != "" && namesSecret(name) {
			r.learnWhole(value)
		} else if key == "containers" {
			r.learnName(name)
		}
		for pair := range slices.Chunk(node.Content, 2) {
			r.learnFields(pair[1], pair[0].Value)
		}
	case yaml.SequenceNode:
		var words []string
		for _, item := range node.Content {
			r.learnFields(item, key)
			words = append(words, item.Value)
		}
		if key == "args" || key == "command" {
			r.learnCommand(words)
		}
	default:
	}
}
