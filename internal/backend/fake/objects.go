package fake

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/relapse-project/relapse/internal/kube"
)

// address is an object or, without a name, a collection.
type address struct {
	kube.Resource
	namespace, name string
}

func (a address) covers(object address) bool {
	return a.Resource == object.Resource && (a.namespace == "" || a.namespace == object.namespace) &&
		(a.name == "" || a.name == object.name)
}

// change is an event of a watch. A stored object is never changed, only replaced.
type change struct {
	Type   watch.EventType            `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
	at     address
	// before is the object that it replaces, if there is one.
	before *unstructured.Unstructured
}

// Put stores an object, given as YAML, as something other than relapse would. It is no call, and cannot fail.
func (s *Server) Put(manifest string) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		panic(err) // a mistake in the test
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resources[slices.IndexFunc(s.resources, func(r kube.Resource) bool {
		return r.GroupVersion().WithKind(r.Kind) == object.GroupVersionKind()
	})]
	s.store(address{r, object.GetNamespace(), object.GetName()}, &object)
}

// Objects lists what is stored, like configmaps/run-1/web, in order.
func (s *Server) Objects() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for at := range s.objects {
		names = append(names, strings.Replace(at.Resource.Resource+"/"+at.namespace+"/"+at.name, "//", "/", 1))
	}
	slices.Sort(names)
	return names
}

func (s *Server) publish(how watch.EventType, at address, object *unstructured.Unstructured) {
	object.SetResourceVersion(strconv.Itoa(s.changes.len() + 1))
	s.changes.add(change{how, object, at, s.objects[at]})
}

func (s *Server) store(at address, object *unstructured.Unstructured) *unstructured.Unstructured {
	how, uid := watch.Added, types.UID(fmt.Sprint("uid-", s.changes.len()+1))
	if before := s.objects[at]; before != nil {
		how, uid = watch.Modified, before.GetUID()
	} else if at.Resource == definitions {
		field := func(path ...string) string {
			text, _, _ := unstructured.NestedString(object.Object, path...)
			return text
		}
		s.resources = append(s.resources, resource(field("spec", "group"), field("spec", "names", "plural"),
			field("spec", "names", "kind"), field("spec", "scope") == "Namespaced"))
	}
	object.SetUID(uid)
	s.publish(how, at, object)
	s.objects[at] = object
	return object
}

func (s *Server) covered(at address, asked query) []address {
	found := slices.DeleteFunc(slices.Collect(maps.Keys(s.objects)), func(a address) bool {
		return !at.covers(a) || !asked.selects(s.objects[a])
	})
	slices.SortFunc(found, func(a, b address) int {
		return strings.Compare(a.namespace+"/"+a.name, b.namespace+"/"+b.name)
	})
	return found
}

func (s *Server) list(at address, asked query) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(at.GroupVersion().WithKind(at.Kind + "List"))
	list.SetResourceVersion(strconv.Itoa(s.changes.len()))
	for _, found := range s.covered(at, asked) {
		list.Items = append(list.Items, *s.objects[found])
	}
	return list
}

func (s *Server) get(at address) (*unstructured.Unstructured, error) {
	if object := s.objects[at]; object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(at.GroupResource(), at.name)
}

func (s *Server) create(at address, asked query, body []byte) (*unstructured.Unstructured, error) {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if object.GetName() == "" {
		object.SetName(fmt.Sprint(object.GetGenerateName(), s.changes.len()+1))
	}
	at.name = object.GetName()
	if s.objects[at] != nil {
		return nil, apierrors.NewAlreadyExists(at.GroupResource(), at.name)
	}
	if asked.dryRun {
		return &object, nil
	}
	return s.store(at, &object), nil
}

// patch takes an apply for a replacement, as it is for an object with one manager, and any other for a merge.
func (s *Server) patch(at address, asked query, contentType string, body []byte) (*unstructured.Unstructured, error) {
	before, err := s.get(at)
	if err != nil {
		return nil, err
	}
	if contentType != string(types.ApplyYAMLPatchType) {
		original, _ := before.MarshalJSON() // it came from JSON
		if body, err = jsonpatch.MergePatch(original, body); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if asked.dryRun {
		return &object, nil
	}
	return s.store(at, &object), nil
}

// remove leaves an object that has a finalizer.
func (s *Server) remove(at address, asked query) (*metav1.Status, error) {
	if _, err := s.get(at); err != nil && at.name != "" {
		return nil, err
	}
	for _, found := range s.covered(at, asked) {
		if object := s.objects[found]; len(object.GetFinalizers()) == 0 && !asked.dryRun {
			delete(s.objects, found)
			s.publish(watch.Deleted, found, object.DeepCopy())
		}
	}
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusSuccess,
	}, nil
}
