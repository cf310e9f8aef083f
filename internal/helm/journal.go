package helm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"

	"github.com/relapse-project/relapse/internal/failure"
	"github.com/relapse-project/relapse/internal/kube"
	"github.com/relapse-project/relapse/internal/timeline"
)

// journal is the transport of all that Helm asks a cluster. It ends each request with its context, since Helm gives
// them none, and notes the answers.
type journal struct {
	ctx      context.Context
	next     http.RoundTripper
	observer Observer

	mu      sync.Mutex
	entries []*entry
	// unanswered has the requests that got no answer when they were last made.
	unanswered map[string]error
	aborted    error
}

type entry struct {
	object Object
	answer timeline.Answer
}

// entryHeader tells the journal which object a request is about. It is never sent.
const entryHeader = "Relapse-Entry"

func answerAbout(object Object) timeline.Answer {
	name := strings.ToLower(object.GetKind()) + "/" + object.GetName()
	return timeline.Answer{Object: name, Namespace: object.GetNamespace()}
}

// follow has the answers to the requests about an object noted.
func (j *journal) follow(info *resource.Info, object Object) {
	j.mu.Lock()
	defer j.mu.Unlock()
	index := strconv.Itoa(len(j.entries))
	j.entries = append(j.entries, &entry{object, answerAbout(object)})
	info.Client = resource.NewClientWithOptions(info.Client, func(r *rest.Request) { r.SetHeader(entryHeader, index) })
}

// reject notes a refusal that is not the answer to one request.
func (j *journal) reject(answer timeline.Answer, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	answer.Rejected = err.Error()
	j.entries = append(j.entries, &entry{answer: answer})
}

// abort notes an error that is no refusal, if there is one, and returns it.
func (j *journal) abort(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.aborted = cmp.Or(j.aborted, err)
	return err
}

func (j *journal) abortedBy() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.aborted
}

// broken says why Helm's failure tells nothing of the release, or is nil.
func (j *journal) broken() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if requests := slices.Sorted(maps.Keys(j.unanswered)); j.aborted == nil && len(requests) > 0 {
		return fmt.Errorf("%s: %w", requests[0], j.unanswered[requests[0]])
	}
	return j.aborted
}

// answers has one for each object. Unless the command has failed, Helm has got over each rejection.
func (j *journal) answers(failed bool) (all []timeline.Answer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.entries {
		answer := e.answer
		if !failed {
			answer.Rejected = ""
		}
		if answer.Rejected == "" && len(answer.Warnings) == 0 {
			continue
		}
		same := func(a timeline.Answer) bool { return a.Object == answer.Object && a.Namespace == answer.Namespace }
		if at := slices.IndexFunc(all, same); at >= 0 {
			all[at].Rejected = cmp.Or(all[at].Rejected, answer.Rejected)
		} else {
			all = append(all, answer)
		}
	}
	return all
}

func (j *journal) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := j.ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(j.ctx, cancel) // the answer's body is read later
	sent := request.Clone(ctx)
	sent.Header.Del(entryHeader)
	response, err := j.next.RoundTrip(sent)
	if err != nil {
		j.noteAnswer(sent, err)
		return nil, err
	}
	refusal := refusalIn(response)
	j.noteAnswer(sent, refusal)
	if index, err := strconv.Atoi(request.Header.Get(entryHeader)); err == nil && request.Method != http.MethodGet {
		j.noteWrite(index, sent, response, refusal)
	}
	return response, nil
}

// refusalIn is nil for a request that has succeeded. It leaves the body to be read again.
func refusalIn(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil {
		return err
	}
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Message == "" {
		status = metav1.Status{Code: int32(response.StatusCode), Message: response.Status}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// groupDiscovery fails for as long as an aggregated API is down, and Helm does without that group.
var groupDiscovery = regexp.MustCompile(`/apis/[^/]+/[^/]+$`)

func (j *journal) noteAnswer(request *http.Request, err error) {
	if request.Context().Err() != nil || groupDiscovery.MatchString(request.URL.Path) {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	key := request.Method + " " + request.URL.Path
	if err == nil || failure.Is[*failure.Rejected](kube.MarkRejection(err)) {
		delete(j.unanswered, key)
	} else {
		j.unanswered[key] = err
	}
}

func (j *journal) noteWrite(index int, request *http.Request, response *http.Response, refusal error) {
	deletes := request.Method == http.MethodDelete
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"]) // client-go drops a malformed one too
	j.mu.Lock()
	e := j.entries[index]
	for _, warning := range warnings {
		kube.Warn(j.ctx, warning.Text)
		if !slices.Contains(e.answer.Warnings, warning.Text) {
			e.answer.Warnings = append(e.answer.Warnings, warning.Text)
		}
	}
	e.answer.Rejected = ""
	if refusal != nil && (!deletes || !apierrors.IsNotFound(refusal)) {
		e.answer.Rejected = refusal.Error()
	}
	j.mu.Unlock()
	if refusal == nil && !deletes && !request.URL.Query().Has("dryRun") {
		_ = j.abort(j.observer.Stored(j.ctx, e.object)) // the client ends the command with it
	}
}
