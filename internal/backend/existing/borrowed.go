package existing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/scenario"
)

var variable = regexp.MustCompile(`\(\([\w.-]+\)\)`)

// checkUnclaimed fails if the scenario could change an object that the namespace has already, or take it for evidence.
func checkUnclaimed(ctx context.Context, api *kube.Client, s *scenario.Scenario, namespace string) error {
	var subjects []scenario.Subject
	for _, step := range s.AllSteps() {
		subjects = append(subjects, step.Subjects()...)
		if step.Helm != nil {
			revisions := "sh.helm.release.v1." + step.Helm.ReleaseName() + ".v*"
			subjects = append(subjects, scenario.Subject{Ref: scenario.Ref{Kind: "secret", Name: revisions}})
		}
		for _, m := range step.Manifests {
			if m.Name != "" {
				subjects = append(subjects, scenario.Subject{Ref: m.Ref()})
			}
		}
	}
	for _, o := range s.Observations() {
		if need := o.Need(); need.Source == scenario.Events && need.Ref.Kind == "" {
			subjects = append(subjects, scenario.Subject{Ref: scenario.Ref{Kind: "pod"}}) // most events are about pods
		} else {
			subjects = append(subjects, need.Subject)
		}
	}
	for _, subject := range subjects {
		if ref := cmp.Or(subject.Owner, subject.Ref); ref.Kind != "" {
			if err := checkNoneMatch(ctx, api, ref, subject.Selector, namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkNoneMatch(ctx context.Context, api *kube.Client, ref scenario.Ref, selector, namespace string) error {
	resource, err := api.Resolve(ctx, ref)
	if errors.Is(err, kube.ErrNoKind) {
		return nil
	} else if err != nil {
		return err
	}
	if scenario.HasVariable(selector) {
		selector = ""
	}
	list, err := api.In(resource, namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	for _, object := range list.Items {
		if scenario.MatchName(variable.ReplaceAllString(ref.Name, "*"), object.GetName()) {
			return fmt.Errorf("it has %s/%s already, which the scenario could change or take for evidence; "+
				"use other names or labels, or an empty namespace", strings.ToLower(resource.Kind), object.GetName())
		}
	}
	return nil
}

// ledger notes each object that the API server says it has created.
type ledger struct {
	mu      sync.Mutex
	objects []created
}

type created struct {
	path string
	uid  types.UID
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func (l *ledger) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodPost && request.Method != http.MethodPatch ||
			strings.HasSuffix(request.URL.Path, "/exec") {
			return next.RoundTrip(request)
		}
		// An interrupted write may still create its object, so its answer is waited for.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), time.Minute)
		defer cancel()
		response, err := next.RoundTrip(request.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		answer := *response
		answer.Body = io.NopCloser(bytes.NewReader(body))
		if response.StatusCode == http.StatusCreated && !request.URL.Query().Has("dryRun") {
			l.note(request, body)
		}
		return &answer, nil
	})
}

var apiPath = regexp.MustCompile(`/(api/v1|apis/[^/]+/[^/]+)/namespaces/.*`)

func (l *ledger) note(request *http.Request, body []byte) {
	var object metav1.PartialObjectMetadata
	at := apiPath.FindString(request.URL.Path) // a proxy's address may have a path of its own
	if json.Unmarshal(body, &object) != nil || object.UID == "" || at == "" {
		return
	}
	if request.Method == http.MethodPost {
		at = path.Join(at, object.Name)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects = append(l.objects, created{at, object.UID})
}

// deleteAll waits until the objects and what they own are gone, so that the next run finds the namespace as it was.
func (l *ledger) deleteAll(ctx context.Context, api *kube.Client) (problems error) {
	l.mu.Lock()
	objects := slices.Clone(l.objects)
	l.mu.Unlock()
	for _, object := range slices.Backward(objects) {
		options, _ := json.Marshal(metav1.DeleteOptions{ // plain data
			TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
			Preconditions: &metav1.Preconditions{UID: &object.uid}, GracePeriodSeconds: new(int64(1)),
			PropagationPolicy: new(metav1.DeletePropagationForeground),
		})
		_, err := api.Raw().Delete().AbsPath(object.path).SetHeader("Content-Type", "application/json").
			Body(options).DoRaw(ctx)
		// A conflict means that another has its name now.
		if kube.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			problems = errors.Join(problems, fmt.Errorf("deleting %s: %w", object.path, err))
		}
	}
	for _, object := range objects {
		problems = errors.Join(problems, kube.Poll(ctx, 200*time.Millisecond, func() error {
			var now metav1.PartialObjectMetadata
			if err := api.Get(ctx, object.path, &now); err != nil || now.UID != object.uid ||
				now.DeletionTimestamp == nil {
				return kube.IgnoreNotFound(err)
			}
			return fmt.Errorf("%s is still being deleted", object.path)
		}))
	}
	return problems
}
