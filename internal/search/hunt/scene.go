package hunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse-project/relapse/internal/judge"
	"github.com/relapse-project/relapse/internal/timeline"
)

// Scene is when the faults of a run struck, and what the controllers said at that time.
type Scene struct {
	Struck, Log []string
	// Met is set if there was a fault, and something met each.
	Met bool
}

// The lines of a log that a scene has from before the first strike, and from after it.
const linesBefore, linesAfter = 4, 10

// ReadScene reads the recording of a run with faults.
func ReadScene(recording judge.Recording) (scene Scene, err error) {
	var before, after []*timeline.Entry
	var step string
	met, told, clients := map[int]bool{}, map[string]bool{}, map[string]bool{}
	strike := func(fault, what string, at time.Duration) {
		if !told[fault] {
			scene.Struck = append(scene.Struck, fmt.Sprintf("at %.1fs, %s%s", at.Seconds(), step, what))
		}
		told[fault] = true
	}
	err = recording(func(e *timeline.Entry) {
		switch {
		case e.Step != nil && !e.Step.Ended && e.Step.Name != "":
			step = "in the step " + e.Step.Name + ", "
		case e.Step != nil && !e.Step.Ended:
			step = ""
		case e.Fault != nil && !e.Fault.Undone:
			if met[e.Fault.ID] = false; e.Fault.Momentary {
				strike(e.Fault.Text, e.Fault.Text, e.At)
			}
		case e.Effect != nil && e.Effect.Met > 0:
			met[e.Effect.ID] = true
		case e.Request != nil:
			r := e.Request
			if clients[r.ClientNamespace+"/"+r.Client] = true; r.Fault != "" {
				request := strings.Join(strings.Fields(r.Verb+" "+r.Resource+" "+r.Name), " ")
				strike(r.Fault, fmt.Sprintf("the fault struck %s by %s", request, r.Client), e.At)
			}
		case e.Log != nil && len(scene.Struck) == 0:
			before = append(before, e)
		case e.Log != nil:
			after = append(after, e)
		}
	})
	ofOthers := func(e *timeline.Entry) bool { return !clients[e.Log.Namespace+"/pod/"+e.Log.Pod] }
	before, after = slices.DeleteFunc(before, ofOthers), slices.DeleteFunc(after, ofOthers)
	for _, e := range slices.Concat(before[max(0, len(before)-linesBefore):], after[:min(len(after), linesAfter)]) {
		scene.Log = append(scene.Log, fmt.Sprintf("%.1fs %s", e.At.Seconds(), e.Log.Message))
	}
	scene.Met = len(met) > 0 && !slices.Contains(slices.Collect(maps.Values(met)), false)
	return scene, err
}
