package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/render"
	"github.com/relapse-project/relapse/internal/scenario"
	"github.com/relapse-project/relapse/internal/timeline"
)

// client is Helm's own, which also tells the observer and the journal about each object, and can keep going.
type client struct {
	*helmkube.Client
	api        *kube.Client
	access     *access
	journal    *journal
	keepGoing  bool
	serverSide bool

	names []string
	// latest is what was built last, which after a dry run is the release's objects.
	latest helmkube.ResourceList
	// passedOver has the error of each object that could not be built, and was left out to keep going.
	passedOver []error
}

func newClient(ctx context.Context, api *kube.Client, command Command) (*client, error) {
	text, err := api.Version(ctx)
	if err != nil {
		return nil, err
	}
	server, err := version.ParseGeneric(text)
	if err != nil {
		return nil, err
	}
	c := &client{api: api, keepGoing: command.Step.KeepGoing, serverSide: server.AtLeast(serverSideSince)}
	c.journal = &journal{ctx: ctx, next: api.Transport(), observer: command.Observer, unanswered: map[string]error{}}
	if c.access, err = newAccess(api.Config.Host, command.Release.Namespace, c.journal); err != nil {
		return nil, err
	}
	c.Client = helmkube.New(c.access)
	c.SetLogger(slog.DiscardHandler)
	return c, nil
}

func objectOf(info *resource.Info) Object {
	return Object{info.Object.(*unstructured.Unstructured), kube.Resource{ // Helm builds no other type
		GroupVersionResource: info.Mapping.Resource,
		Kind:                 info.Mapping.GroupVersionKind.Kind,
		Namespaced:           info.Namespaced(),
	}}
}

func (c *client) Build(manifests io.Reader, validate bool) (helmkube.ResourceList, error) {
	text, err := io.ReadAll(manifests)
	if err != nil {
		return nil, err
	}
	if err := measure(text); err != nil {
		return nil, c.journal.abort(err)
	}
	built, err := c.Client.Build(bytes.NewReader(text), validate)
	if err != nil {
		c.access.mapper.Reset() // a hook may have defined a kind
		built, err = c.Client.Build(bytes.NewReader(text), validate)
	}
	if err != nil {
		built = c.buildEach(text, validate)
		if !c.keepGoing || len(built) == 0 || len(c.passedOver) == 0 {
			return nil, err
		}
	}
	for _, info := range built {
		if err := c.journal.observer.Reading(c.journal.ctx, objectOf(info)); err != nil {
			return nil, c.journal.abort(err)
		}
		c.journal.follow(info, objectOf(info))
	}
	c.latest = built
	return built, nil
}

// buildEach finds out which objects the cluster cannot take, and returns the others.
func (c *client) buildEach(text []byte, validate bool) (built helmkube.ResourceList) {
	documents, _ := render.Plain(string(text)) // building the whole has reported it
	for _, document := range documents {
		one, err := c.Client.Build(bytes.NewReader(document), validate)
		if err != nil {
			c.passOver(document, err)
		} else {
			built = append(built, one...)
		}
	}
	return built
}

func (c *client) passOver(document []byte, why error) {
	object := Object{Unstructured: &unstructured.Unstructured{}}
	_ = yaml.Unmarshal(document, &object.Object) // why says what is wrong with it
	ref := scenario.Ref{Kind: strings.ToLower(object.GetKind()), Group: object.GroupVersionKind().Group}
	if !ref.ClusterWide() {
		object.SetNamespace(cmp.Or(object.GetNamespace(), c.access.namespace))
	}
	// To Helm, a group whose discovery has failed is one that the release lacks.
	if _, err := c.api.ResourceOf(c.journal.ctx, object.Unstructured); failure.Is[*failure.Infrastructure](err) {
		_ = c.journal.abort(err)
	}
	c.journal.reject(answerAbout(object), why)
	if !slices.ContainsFunc(c.passedOver, func(known error) bool { return known.Error() == why.Error() }) {
		c.passedOver = append(c.passedOver, why)
	}
	if c.keepGoing {
		_ = c.journal.abort(c.journal.observer.Sending(c.journal.ctx, []Object{object}))
	}
}

// send tells the observer of objects, and then has them applied.
func (c *client) send(infos helmkube.ResourceList, apply func() (*helmkube.Result, error)) (*helmkube.Result, error) {
	var objects []Object
	for _, info := range infos {
		objects = append(objects, objectOf(info))
	}
	if err := c.journal.observer.Sending(c.journal.ctx, objects); err != nil {
		return &helmkube.Result{}, c.journal.abort(err)
	}
	result, err := apply()
	for _, info := range infos {
		c.names = append(c.names, info.Name)
	}
	return cmp.Or(result, &helmkube.Result{}), cmp.Or(err, c.journal.abortedBy())
}

func (c *client) Create(infos helmkube.ResourceList, options ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	return c.send(infos, func() (*helmkube.Result, error) { return c.Client.Create(infos, options...) })
}

func (c *client) Update(
	current, target helmkube.ResourceList, options ...helmkube.ClientUpdateOption,
) (*helmkube.Result, error) {
	return c.send(target, func() (*helmkube.Result, error) {
		if !c.keepGoing {
			return c.Client.Update(current, target, options...)
		}
		// Helm stops at the first object that it cannot create.
		var rejections error
		for one := range slices.Chunk(target, 1) {
			_, err := c.Client.Update(current.Intersect(one), one, options...)
			rejections = errors.Join(rejections, err)
		}
		if rejections != nil || len(c.passedOver) > 0 {
			return &helmkube.Result{}, rejections
		}
		return c.Client.Update(current.Difference(target), nil, options...)
	})
}

// tryOut has the API server check the definitions and objects of a dry run, which Helm itself does not send.
func (c *client) tryOut(definitions []chart.CRD) error {
	objects := c.latest
	for _, definition := range slices.Backward(definitions) {
		built, err := c.Build(bytes.NewReader(definition.File.Data), false)
		if err != nil {
			return err
		}
		objects = slices.Concat(built, objects)
	}
	if len(objects) == 0 {
		return nil
	}
	// Only server-side apply has a dry run. It is forced, since the release itself may not use it.
	apply := helmkube.ClientCreateOptionServerSideApply(true, true)
	_, err := c.Create(objects, apply, helmkube.ClientCreateOptionDryRun(true))
	return errors.Join(err, errors.Join(c.passedOver...))
}

func (c *client) GetWaiterWithOptions(
	strategy helmkube.WaitStrategy, options ...helmkube.WaitOption,
) (helmkube.Waiter, error) {
	own, err := c.Client.GetWaiterWithOptions(strategy, options...)
	return waiter{own, c}, err
}

type waiter struct {
	helmkube.Waiter
	client *client
}

// Wait comes once a release's objects are applied, which is when one that has kept going must fail.
func (w waiter) Wait(infos helmkube.ResourceList, timeout time.Duration) error {
	if err := errors.Join(w.client.passedOver...); err != nil {
		return err
	}
	return w.Waiter.Wait(infos, timeout)
}

// WatchUntilReady waits for a hook or a test.
func (w waiter) WatchUntilReady(infos helmkube.ResourceList, timeout time.Duration) error {
	err := w.Waiter.WatchUntilReady(infos, timeout)
	if err != nil && len(infos) > 0 {
		w.client.journal.reject(timeline.Answer{Object: "hook/" + infos[0].Name}, err)
	}
	return err
}
