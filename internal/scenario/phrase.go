package scenario

// Phrase is wording by which the bug is known in a log or a report, on any release.
type Phrase struct {
	Message string   `yaml:"message" required:"true" pattern:"true" doc:"An unanchored RE2 expression. Case and line wrapping do not matter."`
	With    string   `yaml:"with" pattern:"true" doc:"Another expression that must match in the text about the same pod."`
	From    string   `yaml:"from" enum:"kubelet,apiserver,controller-manager,scheduler,kube-proxy,etcd,runtime,pod" doc:"The program that writes it."`
	Generic bool     `yaml:"generic" doc:"Other bugs print this too."`
	Hint    string   `yaml:"hint" doc:"For a generic phrase: what would tell this bug from the others."`
	About   []string `yaml:"about" pattern:"true" doc:"Makes it a person's description: the message is how people word the symptom, and each of these must be in the text too."`
	Position
}

// IsDescription says whether it is in a person's words, and not a program's.
func (p Phrase) IsDescription() bool { return len(p.About) > 0 }

// Identification is what relapse identify weighs once a phrase has matched.
type Identification struct {
	Component string `yaml:"component" enum:"kubelet,apiserver,controller-manager,scheduler,kube-proxy,kubectl" doc:"Whose release counts. Default: the API server's."`
	Releases  string `yaml:"releases" doc:"A range outside which upstream rules the bug out, such as \">=1.27, <1.32\". A measured verdict comes first."`
	Needs     []Fact `yaml:"needs" doc:"Facts that must all be in the text for the bug to be likely."`
	Against   []Fact `yaml:"against" doc:"Facts of which any one makes the bug unlikely."`
	Check     string `yaml:"check" doc:"A command that would settle it. POD and NAMESPACE are filled in. It is printed, and never run."`
	Position
}

// Fact is something that a text can show about a failure.
type Fact struct {
	Fact     string `yaml:"fact" required:"true" doc:"The fact as a short sentence, such as: the pod has a local volume."`
	Match    string `yaml:"match" required:"true" pattern:"true" doc:"An expression that shows it, read as a phrase is."`
	Anywhere bool   `yaml:"anywhere" doc:"It counts in text about any object, and not only about the same pod."`
	Position
}
