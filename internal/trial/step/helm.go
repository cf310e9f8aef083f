package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/scenario/load"
	"github.com/relapse-project/relapse/internal/timeline"
)

// helmRelease is what Helm would keep in a Secret.
type helmRelease struct {
	revision int
	objects  []applied
}

// installation is one helm step.
type installation struct {
	delivery
	release render.Release
}

// helm does what `helm upgrade --install` does, in the same order. Like Helm, it waits only for hooks.
func helm(ctx context.Context, env *Env, step scenario.Step) (Result, error) {
	release, err := load.HelmRelease(step, env.Namespace)
	if err != nil {
		return Result{}, err
	}
	if env.releases == nil {
		env.releases = map[string]*helmRelease{}
	}
	key := release.Namespace + "/" + release.Name
	if env.releases[key] == nil {
		env.releases[key] = &helmRelease{}
	}
	release.Revision = env.releases[key].revision + 1
	i := installation{delivery{Env: env, how: scenario.Apply{Delivery: step.Delivery()}}, release}
	return i.result(i.install(ctx, env.releases[key]))
}

func (i *installation) install(ctx context.Context, installed *helmRelease) error {
	if installed.revision == 0 {
		definitions, err := i.release.CRDs()
		if err == nil {
			_, err = i.applyDocuments(ctx, definitions, false)
		}
		if err != nil {
			return err
		}
	}
	rendered, err := i.render(ctx)
	if err != nil {
		return err
	}
	if i.how.DryRun {
		_, err := i.applyDocuments(ctx, rendered.Objects, true)
		return err
	}
	if err := i.runHooks(ctx, rendered.Before); err != nil {
		return err
	}
	objects, err := i.applyDocuments(ctx, rendered.Objects, true)
	if err != nil {
		return err
	}
	for _, old := range installed.objects {
		stays := slices.ContainsFunc(objects, func(now applied) bool { return now.GetUID() == old.GetUID() })
		if !stays && len(i.rejections) == 0 && old.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
			if err := remove(ctx, old); err != nil {
				return err
			}
		}
	}
	installed.revision, installed.objects = i.release.Revision, objects
	return i.runHooks(ctx, rendered.After)
}

func (i *installation) render(ctx context.Context) (render.Rendered, error) {
	api := i.Cluster.API()
	version, err := api.Version(ctx)
	if err != nil {
		return render.Rendered{}, err
	}
	served, err := api.Served(ctx)
	if err != nil {
		return render.Rendered{}, err
	}
	cluster := &render.Cluster{Version: version, Config: api.Config}
	for _, resource := range served {
		cluster.APIVersions = append(cluster.APIVersions, resource.GroupVersion().String(), resource.GroupVersion().String()+"/"+resource.Kind)
	}
	rendered, err := i.release.Render(ctx, cluster)
	// Any other failure may be that of a lookup, and so of the cluster.
	if failure.Is[*render.KubeVersionError](err) {
		i.answers = append(i.answers, timeline.Answer{Object: "chart/" + i.release.Name, Rejected: err.Error()})
		return rendered, &failure.Rejected{Err: err}
	}
	return rendered, err
}

func (i *installation) manifests(documents []render.Document) ([]scenario.Manifest, error) {
	manifests, err := load.ChartManifests(documents, i.release.Namespace)
	for at, m := range manifests {
		if m.Namespace == i.Namespace {
			continue
		}
		if manifests[at].Home = m.Namespace; m.Namespace != "" && !i.Cluster.Info().Can.GoClusterWide {
			return nil, fmt.Errorf("%s has an object in the namespace %s, and with --kubeconfig relapse stays inside its own", m.File, m.Namespace)
		}
	}
	return manifests, err
}

func (i *installation) applyDocuments(ctx context.Context, documents []render.Document, owned bool) ([]applied, error) {
	manifests, err := i.manifests(documents)
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		if owned {
			markOwned(m, "labels", "app.kubernetes.io/managed-by", "Helm")
			markOwned(m, "annotations", "meta.helm.sh/release-name", i.release.Name)
			markOwned(m, "annotations", "meta.helm.sh/release-namespace", i.release.Namespace)
		}
	}
	return i.applyAll(ctx, manifests)
}

func markOwned(m scenario.Manifest, holder, key, value string) {
	metadata := scenario.Child(m.Body.Node(), "metadata")
	if scenario.Child(metadata, holder).Kind != yaml.MappingNode {
		scenario.SetChild(metadata, holder, &yaml.Node{Kind: yaml.MappingNode})
	}
	scenario.SetChild(scenario.Child(metadata, holder), key, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value})
}

func (i *installation) runHooks(ctx context.Context, hooks []render.Hook) (err error) {
	var done []applied
	for _, hook := range hooks {
		var objects []applied
		if objects, err = i.runHook(ctx, hook); err != nil && hook.DeleteOnFailure || err == nil && hook.DeleteOnSuccess {
			done = append(done, objects...)
		}
		if err != nil {
			break
		}
	}
	for _, object := range slices.Backward(done) {
		if removeErr := remove(ctx, object); removeErr != nil && err == nil {
			err = removeErr
		}
	}
	return err
}

func (i *installation) runHook(ctx context.Context, hook render.Hook) ([]applied, error) {
	manifests, err := i.manifests([]render.Document{hook.Document})
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		// Applying it reports what cannot be located.
		if resource, object, err := i.locate(ctx, m); err == nil && hook.DeleteBefore && m.Name != "" && m.Kind != "CustomResourceDefinition" {
			if err := remove(ctx, applied{i.Cluster.API().In(resource, object.GetNamespace()), object}); err != nil {
				return nil, err
			}
		}
	}
	objects, err := i.applyAll(ctx, manifests)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := awaitHook(ctx, object); err != nil {
			if failure.Is[*failure.Rejected](err) {
				i.answers = append(i.answers, timeline.Answer{Object: "hook/" + object.GetName(), Rejected: err.Error()})
			}
			return objects, err
		}
	}
	return objects, nil
}

// awaitHook waits for a Job or a Pod to end. Its failure is the step's.
func awaitHook(ctx context.Context, hook applied) error {
	kind, outcome := hook.GetKind(), ""
	if kind != "Job" && kind != "Pod" {
		return nil
	}
	err := kube.Poll(ctx, 100*time.Millisecond, func() error {
		now, err := hook.api.Get(ctx, hook.GetName(), metav1.GetOptions{})
		if err != nil {
			return kube.IgnoreNotFound(err) // it has ended, and had a time to live
		}
		outcome, _, _ = unstructured.NestedString(now.Object, "status", "phase")
		for _, condition := range kube.Conditions(now) {
			if kind == "Job" && condition.Status == "True" && (condition.Type == "Complete" || condition.Type == "Failed") {
				outcome = condition.Type
			}
		}
		if !slices.Contains([]string{"Complete", "Succeeded", "Failed"}, outcome) {
			return errors.New("it has not ended")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the hook %s %s: %w", kind, hook.GetName(), err)
	}
	if outcome == "Failed" {
		return &failure.Rejected{Err: fmt.Errorf("the hook %s %s failed", kind, hook.GetName())}
	}
	return nil
}

// remove deletes an object, and waits until it is gone.
func remove(ctx context.Context, object applied) error {
	present, err := object.api.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err == nil {
		err = object.api.Delete(ctx, object.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	if err == nil {
		err = kube.Poll(ctx, 50*time.Millisecond, func() error { return checkGone(ctx, object.api, present) })
	}
	if err = kube.IgnoreNotFound(err); err != nil {
		return fmt.Errorf("deleting %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}
