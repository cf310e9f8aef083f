package fake

import (
	"context"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
)

const oldestMinor, newestMinor = 28, 35

// Releases publishes 1.28.0, 1.29.0 and so on to 1.35.0.
type Releases struct{}

// List returns them all, oldest first.
func (Releases) List(context.Context) ([]release.Release, error) {
	var all []release.Release
	for minor := oldestMinor; minor <= newestMinor; minor++ {
		all = append(all, release.Release{Version: release.Version{Minor: minor}})
	}
	return all, nil
}

// Resolve knows no others.
func (Releases) Resolve(_ context.Context, v release.Version) (release.Release, error) {
	if v.Minor < oldestMinor || v.Minor > newestMinor || v.Patch > 0 {
		return release.Release{}, fmt.Errorf("%w: Kubernetes %s", release.ErrUnknown, v)
	}
	return release.Release{Version: release.Version{Minor: v.Minor}}, nil
}

// ScenarioHead starts the file of a scenario named test.
const ScenarioHead = "apiVersion: " + scenario.APIVersion + "\nkind: Scenario\nname: test\n"

// Scenario loads the scenario of which text follows ScenarioHead. files are names and contents in turn.
func Scenario(t testing.TB, text string, files ...string) *scenario.Scenario {
	t.Helper()
	folder := fstest.MapFS{load.FileName: {Data: []byte(ScenarioHead + text)}}
	for i := 0; i < len(files); i += 2 {
		folder[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	s, err := load.File(folder, "test", load.FileName)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
