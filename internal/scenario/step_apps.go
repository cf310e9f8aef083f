package scenario

// Delivery says how a step hands its objects to the API server.
type Delivery struct {
	KeepGoing bool `yaml:"keepGoing" doc:"Goes on to the next object after a rejection, as kubectl does. The step still fails."`
	DryRun    bool `yaml:"dryRun" doc:"The API server checks the objects and stores nothing."`
}

// Kustomize builds a folder and applies it.
type Kustomize struct {
	Folder   string `yaml:"folder" required:"true" shorthand:"true" doc:"A folder with a kustomization.yaml."`
	Verbatim bool   `yaml:"verbatim" doc:"Leaves ((name)) in the manifests as it is."`
	Delivery
}

// Delivery is how the step hands its manifests over.
func (s Step) Delivery() Delivery {
	switch {
	case s.Apply != nil:
		return s.Apply.Delivery
	case s.Kustomize != nil:
		return s.Kustomize.Delivery
	case s.Helm != nil:
		return s.Helm.Delivery
	}
	return Delivery{}
}

func describeDelivery(text string, s Step) string {
	if s.Delivery().DryRun {
		return text + " (dry run)"
	}
	return text
}
