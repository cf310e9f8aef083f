package cli

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"gotest.tools/v3/assert"

	"github.com/relapse-project/relapse/internal/catalogue"
	"github.com/relapse-project/relapse/internal/doctor"
	"github.com/relapse-project/relapse/internal/identify"
	"github.com/relapse-project/relapse/internal/local"
	"github.com/relapse-project/relapse/internal/report"
	"github.com/relapse-project/relapse/internal/result"
	"github.com/relapse-project/relapse/internal/run"
	"github.com/relapse-project/relapse/internal/timeline"
)

// These are the tests of package compat that need this one's private names. The lists were written by
// flagsOf and fieldsOf in the released code, and are never written again.

func checkNoneIsGone(t *testing.T, list string, now []string) {
	t.Helper()
	released, err := os.ReadFile("../compat/testdata/" + list)
	assert.NilError(t, err)
	for line := range strings.SplitSeq(strings.TrimSpace(string(released)), "\n") {
		assert.Check(t, slices.Contains(now, line), "this was released, and has changed or gone: %s", line)
	}
}

func TestReleasedCommandsAndFlagsAreThere(t *testing.T) {
	checkNoneIsGone(t, "flags.list", flagsOf(newRoot()))
}

func TestReleasedJSONFieldsAreThere(t *testing.T) {
	checkNoneIsGone(t, "fields.list", slices.Concat(
		fieldsOf("report", reflect.TypeFor[report.Report]()),
		fieldsOf("saved", reflect.TypeFor[result.Saved]()),
		fieldsOf("timeline", reflect.TypeFor[timeline.Entry]()),
		fieldsOf("doctor", reflect.TypeFor[doctor.Report]()),
		fieldsOf("list", reflect.TypeFor[catalogue.Listed]()),
		fieldsOf("identify", reflect.TypeFor[identify.Bug]()),
		fieldsOf("image", reflect.TypeFor[local.Image]()),
		fieldsOf("matrix", reflect.TypeFor[run.MatrixJob]()),
	))
}

// flagsOf has a line for each command and each flag. A flag with choices has one for each, so that more can be added.
func flagsOf(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		for kind := range strings.SplitSeq(f.Value.Type(), "|") {
			lines = append(lines,
				fmt.Sprintf("%s --%s short=%s takes=%s default=%s", cmd.CommandPath(), f.Name, f.Shorthand, kind, f.DefValue))
		}
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, flagsOf(child)...)
	}
	return lines
}

// fieldsOf has a line for each JSON field with its type, and another if it is never left out.
// It stops at a struct that is inside itself, as the searches of a report are.
func fieldsOf(path string, t reflect.Type, outer ...reflect.Type) (lines []string) {
	if slices.Contains(outer, t) {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return fieldsOf(path, t.Elem(), outer...)
	case reflect.Slice:
		return fieldsOf(path+"[]", t.Elem(), outer...)
	case reflect.Map:
		return fieldsOf(path+".*", t.Elem(), outer...)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" {
				continue
			}
			lines = append(lines, fieldsOf(path+"."+name, field.Type, append(outer, t)...)...)
			if options == "" {
				lines = append(lines, path+"."+name+" is always there")
			}
		}
		return lines
	default:
		return []string{path + " " + t.Kind().String()}
	}
}
