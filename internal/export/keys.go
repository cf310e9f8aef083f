package export

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/relapse-project/relapse/internal/scenario"
)

// These are the keys that the script takes account of. Any other, such as one that the format gains later, is a gap.
// A key that ends with * stands for all below it, which are either without effect or checked by themselves.
var (
	scenarioKeys = strings.Fields(`apiVersion kind name summary references reported fidelity tags requires* isolation
		timeout attempts breaks namespaces images vars workDir steps* given* bug* fixed* phrases* identify* cases*
		cluster.nodes.role cluster.nodes.runtime cluster.nodes.kubernetes cluster.nodes.labels cluster.runtime
		cluster.kubelet cluster.featureGates cluster.services cluster.storage cluster.networkPolicies
		cluster.clock cluster.recordWrites cluster.allowUnsupportedSkew
		cluster.flags.apiserver cluster.flags.controller-manager cluster.flags.scheduler`)
	stepKeys = strings.Fields(`name timeout allowFailure saveAs trigger when kubectl sleep wait*
		repeat.times repeat.until* repeat.steps*
		apply.file apply.serverSide apply.fieldManager apply.forceConflicts apply.verbatim apply.keepGoing apply.dryRun
		kustomize.folder kustomize.verbatim kustomize.keepGoing kustomize.dryRun
		helm.chart helm.release helm.namespace helm.valuesFiles helm.values helm.images helm.wait
		patch.object patch.selector patch.namespace patch.subresource patch.merge patch.json patch.strategic
		delete.object delete.selector delete.namespace delete.wait delete.gracePeriod delete.propagation
		get.object get.namespace get.cel
		exec.in exec.selector exec.namespace exec.container exec.command fault.restart fault.node`)
	lineKeys = strings.Fields(`for absent ever count since anyOf*
		event.object event.selector event.namespace event.type event.reason event.message
		pod.name pod.selector pod.namespace pod.phase pod.ready pod.waiting
		object.ref object.selector object.namespace object.cel ready.ref ready.selector ready.namespace
		journal.unit journal.node journal.message log.pod log.selector log.namespace log.container log.message
		step.name step.exitCode step.output step.warning`)
)

// checkKeys refuses a part of a scenario that sets a key which is not known.
func checkKeys(part any, known []string) error {
	if unknown := unknownKeys(reflect.ValueOf(part), "", known); len(unknown) > 0 {
		return noWayTo(unknown...)
	}
	return nil
}

func noWayTo(keys ...string) error {
	return fmt.Errorf("the script has nothing for `%s`", strings.Join(keys, "`, `"))
}

// unknownKeys lists those that are set in a value, each as far down as the known ones go.
func unknownKeys(value reflect.Value, key string, known []string) (unknown []string) {
	hasKnownParts := slices.ContainsFunc(known, func(other string) bool { return strings.HasPrefix(other, key+".") })
	switch value = reflect.Indirect(value); {
	case slices.Contains(known, key+"*"), slices.Contains(known, key) && !hasKeys(value.Type()):
	case key != "" && (!hasKnownParts || !hasKeys(value.Type())):
		return []string{key}
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			unknown = append(unknown, unknownKeys(item, key, known)...)
		}
	default:
		for _, field := range scenario.FieldsOf(value.Type()) {
			if member := value.FieldByIndex(field.Index); !member.IsZero() {
				unknown = append(unknown, unknownKeys(member, strings.TrimPrefix(key+"."+field.Key, "."), known)...)
			}
		}
	}
	return slices.Compact(unknown)
}

func hasKeys(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && len(scenario.FieldsOf(t)) > 0
}
