package behaviour

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/inert"
	"github.com/relapse-project/relapse/internal/probe"
	"github.com/relapse-project/relapse/internal/readiness"
	"github.com/relapse-project/relapse/internal/release"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// reader folds a timeline into a Behaviour.
type reader struct {
	probe      *scenario.Scenario
	namespaces []string
	own        string
	// step is the latest that has begun. It is nil before the first, and what is there then is in earlier.
	step    *timeline.Step
	earlier map[name]bool
	// answers has those of the latest steps of each kind, and sent the manifests of the install and of the latest
	// deployment.
	answers map[string]map[name]answer
	sent    map[string][]timeline.Object
	// states has the objects that exist. ended has the Jobs and pods that have run to their end, as they were then.
	states, ended map[name]timeline.Object
	// groups has the name under which each pod that was ever seen counts.
	groups map[name]name
	// wasReady has the groups of which a pod has been well.
	wasReady  map[name]bool
	events    []timeline.Event
	sightings sightings
	commands  []timeline.Step
	// began is when the first step did, and changed when a pod last did.
	began, changed time.Duration
	// move and when are those of the next Behaviour, and moments has those so far.
	move, when string
	moments    []*Behaviour
	podHistory
	traffic *traffic
}

func newReader(s *scenario.Scenario) *reader {
	return &reader{
		probe: s, namespaces: probe.Namespaces(s), earlier: map[name]bool{},
		answers: map[string]map[name]answer{}, sent: map[string][]timeline.Object{},
		states: map[name]timeline.Object{}, ended: map[name]timeline.Object{},
		groups: map[name]name{}, wasReady: map[name]bool{},
		podHistory: podHistory{lives: map[types.UID]life{}, upsets: map[name]upset{}},
		traffic:    &traffic{probe: s, services: map[name][]*port{}},
	}
}

// Read folds the timeline of a probe, which must have its secrets still in it. It returns how the application stood
// at the end and, before that, ahead of each upgrade, move and rollback, and right after each upgrade.
func Read(path string, s *scenario.Scenario) ([]*Behaviour, error) {
	r := newReader(s)
	if err := timeline.Scan(path, r.observe); err != nil {
		return nil, err
	}
	if r.traffic.lost != "" {
		return nil, errors.New(r.traffic.lost)
	}
	return append(r.moments, r.behaviour()), nil
}

func (r *reader) nameOf(kind, objectName, namespace string) (n name, ours bool) {
	n = name{object: strings.ToLower(kind) + "/" + objectName}
	if namespace != r.own {
		n.namespace = namespace
	}
	return n, kind != "Node" && (n.namespace == "" || slices.Contains(r.namespaces, namespace))
}

func (r *reader) observe(e *timeline.Entry) {
	r.sightings.observe(e)
	r.traffic.observe(e)
	switch {
	case e.Start != nil:
		r.own = e.Start.Namespace
	case e.Step != nil && e.Step.Ended:
		r.endStep(e.Step)
		r.noteCommand(e.Step)
	case e.Step != nil:
		r.began = cmp.Or(r.began, e.At)
		r.beginStep(e.Step)
	case e.Upgrade != nil:
		r.observeUpgrade(e.Upgrade)
	case e.Sent != nil && r.step != nil:
		kind := deliveryOf(r.step.Name)
		r.sent[kind] = append(r.sent[kind], *e.Sent)
	case e.Event != nil:
		r.events = append(r.events, *e.Event)
	case e.Object != nil:
		r.observeObject(*e.Object, e.At)
	}
}

func (r *reader) observeObject(state timeline.Object, at time.Duration) {
	n, ours := r.nameOf(state.Kind, state.Name, state.Namespace)
	if last, known := r.states[n]; known && state.Kind == "Pod" && state.State == nil {
		r.noteDeletion(r.groups[n], podOf(last))
	}
	if delete(r.states, n); !ours || state.State == nil {
		return
	}
	if r.states[n] = state; r.step == nil {
		r.earlier[n] = true
	}
	switch {
	case state.Kind == "Pod":
		pod := podOf(state)
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Node" {
			r.earlier[n] = true // the API server may hear late of a static pod
		}
		r.groups[n] = cmp.Or(r.groups[n], groupOf(n, pod))
		r.wasReady[r.groups[n]], r.changed = r.wasReady[r.groups[n]] || readiness.WellPod(pod), at
		r.notePod(r.groups[n], pod)
		// A pod that is deleted while it runs gets one of these phases too.
		if hasEnded(pod) && pod.DeletionTimestamp == nil {
			r.ended[n] = state
		}
	case state.Kind == "Job" && r.parse(state).jobEnd().Type != "":
		r.ended[n] = state
	}
}

func podOf(object timeline.Object) *corev1.Pod {
	pod := &corev1.Pod{}
	_ = json.Unmarshal(object.State, pod) // the API server has validated it
	return pod
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

var (
	templateHash = regexp.MustCompile(scenario.GeneratedSuffix + `$`)
	scheduleTime = regexp.MustCompile(`-\d{8,10}$`)
)

func groupOf(n name, pod *corev1.Pod) name {
	switch owner := metav1.GetControllerOf(pod); {
	case owner == nil, owner.Kind == "StatefulSet", pod.GenerateName == "":
	case owner.Kind == "Job" && scheduleTime.MatchString(owner.Name):
		n.object = "cronjob/" + scheduleTime.ReplaceAllString(owner.Name, "")
	default:
		n.object = scenario.WorkloadOf(pod)
	}
	return n
}

// behaviour is how things stand now.
func (r *reader) behaviour() *Behaviour {
	s := &Behaviour{
		move: r.move, when: r.when, installed: r.manifests(probe.InstallStep), sent: r.latestManifests(),
		answers: r.latestAnswers(), obstacles: maps.Clone(r.answers[probe.UpgradeStep]),
		deployed: r.answers[probe.DeployStep] != nil, tested: r.answers[probe.TestStep] != nil,
		objects: map[name]*object{}, pods: map[name][]*corev1.Pod{}, ended: map[name][]*corev1.Pod{},
		Sightings: r.sightings.all, events: r.eventsByObject(), wasReady: r.wasReady,
		upsets: maps.Clone(r.upsets), evicted: r.evicted, traffic: r.traffic, settled: r.changed - r.began,
		commands:     r.commands,
		hooksLeftOut: r.probe.Steps[0].HooksLeftOut, inert: inert.Untried(r.probe.Manifests()),
	}
	if start, err := release.ParseVersion(r.probe.Cluster.UpgradeFrom); err == nil {
		s.minor = start.Minor
	}
	// lasting has a pattern for each name that the API server made up.
	lasting := map[name]name{}
	for _, n := range namesOf(keysOf(r.states), keysOf(r.ended)) {
		if r.earlier[n] && s.installed[n] == nil {
			continue
		}
		state, exists := r.states[n]
		if !exists {
			state = r.ended[n]
		}
		parsed := r.parse(state)
		if pattern := parsed.namePattern(); pattern != "" {
			lasting[n] = name{n.kind() + "/" + pattern, n.namespace}
		}
		switch group := r.groups[n]; {
		case state.Kind == "Pod" && exists:
			s.pods[group] = append(s.pods[group], podOf(state))
		case state.Kind == "Pod":
			s.ended[group] = append(s.ended[group], podOf(state))
		case s.installed[n] != nil || s.sent[n] != nil || s.installed[lasting[n]] != nil || !parsed.madeByKubernetes():
			s.objects[n] = parsed
		}
	}
	for group, pods := range s.pods {
		// What is on its way out says nothing of a workload that has other pods.
		leaving := func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }
		if staying := slices.DeleteFunc(slices.Clone(pods), leaving); len(staying) > 0 {
			s.pods[group] = staying
		}
	}
	s.fates = s.judgeWorkloads()
	s.rename(lasting)
	return s
}

func (r *reader) manifests(step string) map[name]*object {
	all := map[name]*object{}
	for _, sent := range r.sent[step] {
		parsed := r.parse(sent)
		n, _ := r.nameOf(sent.Kind, cmp.Or(sent.Name, parsed.GetGenerateName()+"*"), sent.Namespace)
		if parsed.ref().ClusterWide() {
			n.namespace = ""
		}
		all[n] = parsed
	}
	return all
}

func (r *reader) eventsByObject() map[name]map[eventKind]event {
	all := map[name]map[eventKind]event{}
	for _, e := range r.events {
		n, ours := r.nameOf(e.Kind, e.Name, e.Namespace)
		if !ours || r.earlier[n] || e.FromLoad() {
			continue
		}
		about := n.object
		if group, isPod := r.groups[n]; isPod {
			n, about = group, podPattern(group)
		} else if e.Kind == "ReplicaSet" && templateHash.MatchString(e.Name) {
			base := templateHash.ReplaceAllString(e.Name, "")
			n.object, about = "deployment/"+base, "replicaset/"+base+"-*"
		} else if e.Kind == "Job" && scheduleTime.MatchString(e.Name) {
			base := scheduleTime.ReplaceAllString(e.Name, "")
			n.object, about = "cronjob/"+base, "job/"+base+"-*"
		}
		if all[n] == nil {
			all[n] = map[eventKind]event{}
		}
		all[n][eventKind{e.Type, e.Reason}] = event{e.Message, about}
	}
	return all
}

// podPattern names a group's pods in an observation.
func podPattern(group name) string {
	if group.kind() != "pod" {
		return "pod/" + strings.TrimSuffix(strings.TrimSuffix(group.own(), "*"), "-") + "-*"
	}
	return group.object
}
