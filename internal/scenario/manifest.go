package scenario

import (
	"cmp"
	"slices"
	"strings"
)

// Manifest is one object of an applied file.
type Manifest struct {
	APIVersion, Kind, Name, Namespace string
	Body                              Document
	// Home is the namespace that it lands in. It is empty for the run's own.
	Home string
	// File and Line say where it was written. Path is the file's name in the root.
	File, Path string
	Line       int
}

// Ref refers to the manifest's object.
func (m Manifest) Ref() Ref {
	return Ref{Kind: strings.ToLower(m.Kind), Group: GroupOf(m.APIVersion), Name: m.Name}
}

// DefinitionsFirst puts ahead what other objects need, and leaves the rest in its order.
func DefinitionsFirst(manifests []Manifest) []Manifest {
	first := []string{"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount"}
	rank := func(m Manifest) uint { return uint(slices.Index(first, m.Kind)) } // the rest is -1, and so last
	return slices.SortedStableFunc(slices.Values(manifests),
		func(a, b Manifest) int { return cmp.Compare(rank(a), rank(b)) })
}
