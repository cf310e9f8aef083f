package export

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/yaml"
)

// stageVariable names the folder in which this program, as kind, kubectl or docker, finds its answers and notes its
// calls.
const stageVariable = "EXPORT_TEST_STAGE"

func TestMain(m *testing.M) {
	if dir := os.Getenv(stageVariable); dir != "" {
		os.Exit(playTool(dir, filepath.Base(os.Args[0]), os.Args[1:]))
	}
	os.Exit(m.Run())
}

// stage is what the tools answer.
type stage struct {
	// Before and After have lists of objects in YAML, by kind, until and from the first apply.
	Before, After map[string]string
	// Later, if set, takes the place of After once that has been listed twice.
	Later map[string]string
	// Answers are for the calls whose arguments have that word.
	Answers map[string]answer
}

type answer struct {
	Out, Err string
	Code     int
}

type call struct {
	Tool, Kubeconfig, Input string
	Args                    []string
}

const readyNode = `[{metadata: {name: control-plane},
  status: {conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}}]`

func playTool(dir, tool string, args []string) int {
	var s stage
	content, _ := os.ReadFile(filepath.Join(dir, "stage.json"))
	_ = json.Unmarshal(content, &s)
	made := call{Tool: tool, Kubeconfig: os.Getenv("KUBECONFIG"), Args: args}
	if slices.Contains(args, "-") || slices.Contains(args, "-i") {
		input, _ := io.ReadAll(os.Stdin)
		made.Input = string(input)
	}
	calls, _ := os.OpenFile(filepath.Join(dir, "calls"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	_ = json.NewEncoder(calls).Encode(made)
	if slices.Contains(args, "apply") {
		_ = os.WriteFile(filepath.Join(dir, "applied"), nil, 0o600)
	}
	for _, arg := range args {
		if a, found := s.Answers[arg]; found {
			fmt.Print(a.Out)
			fmt.Fprint(os.Stderr, a.Err)
			return a.Code
		}
	}
	at := slices.Index(args, "-o")
	if tool != "kubectl" || !slices.Contains(args, "get") || at < 0 {
		return 0
	}
	lists := s.Before
	if listings, err := os.ReadFile(filepath.Join(dir, "applied")); err == nil {
		if lists = s.After; s.Later != nil && len(listings) >= 2 {
			lists = s.Later
		}
		_ = os.WriteFile(filepath.Join(dir, "applied"), append(listings, '.'), 0o600)
	}
	items := "[]"
	for _, arg := range args {
		if arg == "nodes" {
			items = readyNode
		}
		if list, found := lists[strings.TrimSuffix(arg, "s")]; found {
			items = list
		}
	}
	if err := printList(args[at+1], items); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// printList uses kubectl's own printers.
func printList(format, items string) error {
	list := &unstructured.Unstructured{}
	content, err := yaml.YAMLToJSON([]byte("{apiVersion: v1, kind: Things, items: " + items + "}"))
	if err == nil {
		err = list.UnmarshalJSON(content)
	}
	if err != nil {
		return err
	}
	printer, err := genericclioptions.NewKubeTemplatePrintFlags().ToPrinter(format)
	if err != nil {
		return err
	}
	return printer.PrintObj(list, os.Stdout)
}
