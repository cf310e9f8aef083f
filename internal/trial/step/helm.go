package step

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/backend"
	"github.com/relapse-project/relapse/internal/helm"
	"github.com/relapse-project/relapse/internal/interrupt"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

// runHelm prints the names of what Helm applied, one on a line.
func runHelm(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	release, err := load.HelmRelease(step, env.Namespace)
	if err != nil {
		return Result{}, err
	}
	if step.Preview.Failure != "" {
		env.Unplanned.Store(true)
	}
	observer := &chartObserver{Env: env, how: *step.Helm, release: release}
	command := helm.Command{Step: *step.Helm, Release: release, Patience: env.Scenario.Limit(step), Observer: observer}
	outcomes := make(chan helm.Outcome, 1)
	// A render that is under way when ctx ends is left behind. It can reach the cluster no more.
	err = interrupt.Run(ctx, func(ctx context.Context) error {
		outcome, err := helm.Run(ctx, env.Cluster.API(), command)
		outcomes <- outcome
		return err
	})
	if len(outcomes) == 0 {
		return Result{}, err
	}
	for _, resource := range append(observer.applied, kube.Secrets) { // Helm keeps its releases in Secrets
		env.noteApplied(resource)
	}
	outcome := <-outcomes
	result := printed(strings.Join(outcome.Names, "\n"))
	for _, answer := range outcome.Answers {
		answer.Namespace = observer.home(answer.Namespace)
		result.Answers = append(result.Answers, answer)
	}
	return result, err
}

// chartObserver does for a chart's objects what could not be done before the cluster was there to render them.
type chartObserver struct {
	*Env
	how     scenario.Helm
	release render.Release
	applied []kube.Resource
}

func (o *chartObserver) Reading(ctx context.Context, object helm.Object) error {
	if object.Resource.Namespaced && object.GetNamespace() == o.Namespace {
		return nil
	}
	outside := fmt.Sprintf("the chart's %s %s is not in the run's namespace", object.GetKind(), object.GetName())
	switch {
	case !o.Cluster.Info().Can.GoClusterWide:
		return fmt.Errorf("%s, and with --kubeconfig relapse stays inside that", outside)
	case o.Scenario.Shares():
		return fmt.Errorf("%s, so it cannot share a cluster; remove `isolation: namespace`", outside)
	case o.Scenario.SideEffect() == "":
		o.Unplanned.Store(true)
	}
	if object.Resource == kube.Namespaces {
		return o.handOver(ctx, object.GetName())
	}
	return nil
}

// handOver gives the release a namespace that relapse has made ahead of the chart, or Helm would refuse to take it.
func (o *chartObserver) handOver(ctx context.Context, namespace string) error {
	const owner, ownersNamespace = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
	if !o.madeAhead(namespace) {
		return nil
	}
	api := o.Cluster.API().In(kube.Namespaces, "")
	present, err := api.Get(ctx, namespace, metav1.GetOptions{})
	if err != nil || present.GetAnnotations()[owner] != "" {
		return kube.IgnoreNotFound(err)
	}
	marks, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ // plain data
		Labels:      map[string]string{"app.kubernetes.io/managed-by": "Helm"},
		Annotations: map[string]string{owner: o.release.Name, ownersNamespace: o.release.Namespace},
	}})
	_, err = api.Patch(ctx, namespace, types.MergePatchType, marks, metav1.PatchOptions{})
	return err
}

// madeAhead is false for a namespace that every cluster has, or that the scenario has a manifest of its own for.
func (o *chartObserver) madeAhead(namespace string) bool {
	defines := func(m scenario.Manifest) bool { return m.Kind == "Namespace" && m.Name == namespace }
	applies := func(s scenario.Step) bool { return s.Helm == nil && slices.ContainsFunc(s.Manifests, defines) }
	made := namespace == o.Namespace || slices.Contains(o.Scenario.KeptNamespaces(), namespace)
	builtIn := namespace == metav1.NamespaceDefault || scenario.KeepsNamespace(namespace)
	return made && !builtIn && !slices.ContainsFunc(o.Scenario.AllSteps(), applies)
}

func (o *chartObserver) Sending(ctx context.Context, objects []helm.Object) error {
	var manifests []scenario.Manifest
	for _, object := range objects {
		body, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		if o.how.KeepGoing || object.GetKind() == "Secret" { // a Secret's values must be known, to be hidden
			o.Out.Add(timeline.Entry{Sent: &timeline.Object{
				APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Name: object.GetName(),
				Namespace: o.home(object.GetNamespace()), State: body,
			}})
		}
		if object.Resource == (kube.Resource{}) {
			continue
		}
		m, err := o.manifestOf(object)
		if err != nil {
			return err
		}
		manifests, o.applied = append(manifests, m), append(o.applied, object.Resource)
	}
	if o.how.DryRun {
		return nil
	}
	if key := o.Scenario.Lacks(manifests); key != "" && o.Cluster.Info().Can.ChooseServices {
		return fmt.Errorf("on a cluster, the chart renders objects that need `cluster: {%s: true}`; add that", key)
	}
	return o.provideImages(ctx, manifests)
}

// manifestOf also gives the object's images the names under which nodes have them.
func (o *chartObserver) manifestOf(object helm.Object) (scenario.Manifest, error) {
	var body yaml.Node
	if err := body.Encode(object.Object); err != nil {
		return scenario.Manifest{}, err
	}
	m := scenario.Manifest{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Body: scenario.DocumentOf(&body)}
	renamed := func(image string) bool { return scenario.StoredImage(image) != image }
	if !o.loadsImages() || !slices.ContainsFunc(m.Images(), renamed) {
		return m, nil
	}
	stored, err := m.WithStoredImages().Body.JSON()
	if err != nil {
		return m, err
	}
	return m, object.UnmarshalJSON(stored)
}

func (o *chartObserver) provideImages(ctx context.Context, manifests []scenario.Manifest) error {
	loader, loads := o.Cluster.(backend.ImageLoader)
	if !loads || !o.loadsImages() {
		return nil
	}
	for _, m := range manifests {
		for _, image := range m.Images() {
			if scenario.BuiltInImage(image) || slices.Contains(o.Cluster.Info().Images, image) {
				continue
			}
			o.Unplanned.Store(true)
			if err := loader.LoadImage(ctx, image); err != nil {
				return fmt.Errorf("the chart's %s needs an image: %w", m.Kind, err)
			}
		}
	}
	return nil
}

func (o *chartObserver) Stored(ctx context.Context, object helm.Object) error {
	if object.GetKind() != "CustomResourceDefinition" {
		return nil
	}
	return waitForDefinition(ctx, o.Env, object.Unstructured, false)
}
