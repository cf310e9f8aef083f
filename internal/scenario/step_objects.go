package scenario

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/types"
)

// FieldManager owns the fields that relapse sets.
const FieldManager = "relapse"

// Apply applies manifests.
type Apply struct {
	File           string `yaml:"file" required:"true" shorthand:"true" doc:"A file, or a folder of files, in the scenario's folder."`
	ServerSide     bool   `yaml:"serverSide" doc:"Uses server-side apply, even for an object that is new."`
	FieldManager   string `yaml:"fieldManager" doc:"With serverSide. Default: relapse."`
	ForceConflicts bool   `yaml:"forceConflicts" doc:"With serverSide: takes fields that another manager owns."`
	Verbatim       bool   `yaml:"verbatim" doc:"Leaves ((name)) in the manifests as it is."`

	AwaitWebhooks bool `yaml:"awaitWebhooks" doc:"Sends an object again while the API server cannot reach a webhook for it."`
	Delivery
}

// Target is the objects that a step acts on.
type Target struct {
	Object    string `yaml:"object" required:"true" doc:"KIND/NAME, or KIND with a selector."`
	Selector  string `yaml:"selector" doc:"A label selector, such as app=web."`
	Namespace string `yaml:"namespace"`
}

// Patch patches objects.
type Patch struct {
	Target
	Subresource string     `yaml:"subresource" doc:"Such as status, scale, resize or ephemeralcontainers."`
	Merge       Document   `yaml:"merge" action:"true" doc:"A JSON merge patch."`
	JSON        []Document `yaml:"json" action:"true" doc:"A JSON patch: a list of operations."`
	Strategic   Document   `yaml:"strategic" action:"true" doc:"A strategic merge patch, which is kubectl's default."`
}

// Delete deletes objects.
type Delete struct {
	Target
	Wait        *bool  `yaml:"wait" doc:"Default: true."`
	GracePeriod *int64 `yaml:"gracePeriod" doc:"In seconds."`
	Propagation string `yaml:"propagation" enum:"Background,Foreground,Orphan" doc:"Default: Background."`
}

// Get reads objects.
type Get struct {
	Target
	Subresource string `yaml:"subresource" doc:"Such as scale."`
	CEL         string `yaml:"cel" doc:"An expression over self, whose value is the output. Default: the whole object."`
}

// Subject is the objects.
func (t Target) Subject() Subject {
	return Subject{Ref: ParseRef(t.Object), Namespace: t.Namespace, Selector: t.Selector}
}

func (t Target) String() string { return withSelector(t.Object, t.Selector) }

func (t Target) scope() scope { return scope{objects: []Subject{t.Subject()}} }

func withSelector(name, selector string) string {
	if selector == "" {
		return name
	}
	return strings.TrimSpace(name + " with " + selector)
}

// Body returns the patch as the API server takes it.
func (p Patch) Body() (types.PatchType, []byte, error) {
	switch {
	case p.Merge.node != nil:
		body, err := p.Merge.JSON()
		return types.MergePatchType, body, err
	case p.Strategic.node != nil:
		body, err := p.Strategic.JSON()
		return types.StrategicMergePatchType, body, err
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, operation := range p.JSON {
		list.Content = append(list.Content, operation.node)
	}
	body, err := Document{node: list}.JSON()
	return types.JSONPatchType, body, err
}

func describePatch(s Step) string {
	if s.Patch.Subresource != "" {
		return fmt.Sprintf("patch the %s of %s", s.Patch.Subresource, s.Patch.Target)
	}
	return "patch " + s.Patch.String()
}
