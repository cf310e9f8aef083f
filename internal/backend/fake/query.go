package fake

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
)

// query is what a request asks for besides its address.
type query struct {
	labels labels.Selector
	fields fields.Selector
	dryRun bool
}

func queryOf(request *http.Request, body []byte) (q query, err error) {
	values := request.URL.Query()
	var deletion metav1.DeleteOptions
	if request.Method == http.MethodDelete && len(body) > 0 {
		err = json.Unmarshal(body, &deletion)
	}
	q.dryRun = values.Has("dryRun") || len(deletion.DryRun) > 0
	var badLabels, badFields error
	q.labels, badLabels = labels.Parse(values.Get("labelSelector"))
	q.fields, badFields = fields.ParseSelector(values.Get("fieldSelector"))
	return q, errors.Join(err, badLabels, badFields)
}

func (q query) selects(object *unstructured.Unstructured) bool {
	if object == nil {
		return false
	}
	own := fields.Set{}
	for _, required := range q.fields.Requirements() {
		own[required.Field], _, _ = unstructured.NestedString(object.Object, strings.Split(required.Field, ".")...)
	}
	return q.fields.Matches(own) && q.labels.Matches(labels.Set(object.GetLabels()))
}

// view is a change as a watch shows it: an object comes and goes as it starts and stops being selected.
func (q query) view(c change) (change, bool) {
	was, is := q.selects(c.before), q.selects(c.Object)
	switch {
	case c.Type != watch.Modified:
	case is && !was:
		c.Type = watch.Added
	case was && !is:
		c.Type = watch.Deleted
	}
	return c, was || is
}
