apiVersion: relapse/v1
kind: Scenario
name: helm-answers
summary: >-
  Each of a chart's rejections and warnings is recorded, a dry run stores nothing, and the chart gets the namespace and
  the kind that it defines, so the right answer is fixed.
timeout: 20s
steps:
  - {helm: {chart: chart, dryRun: true, values: {bad: true}}, name: tried, allowFailure: true, trigger: true}
  - {helm: {chart: chart, values: {removed: true}}, name: refused, allowFailure: true}
  - {get: {object: configmap/settings}, name: untouched, allowFailure: true}
  - {helm: {chart: chart, values: {mode: first}}, name: installed}
  - patch: {object: configmap/settings, merge: {data: {mode: edited}}}
  - {helm: chart, name: conflict, allowFailure: true}
  - {helm: {chart: chart, forceConflicts: true}}
  - helm: {chart: chart, keepGoing: true, values: {bad: true, removed: true, mode: last}}
    name: kept
    allowFailure: true
fixed:
  - step: {name: tried, exitCode: 1, output: ConfigMap "Bad" is invalid}
  - step: {name: refused, exitCode: 1, output: no matches for kind "PodDisruptionBudget"}
  - step: {name: untouched, exitCode: 1, output: not found}
  - step: {name: installed, warning: Endpoints is deprecated, output: settings}
  - step: {name: conflict, exitCode: 1, output: conflict with "relapse"}
  - step: {name: kept, exitCode: 1, output: ConfigMap "Bad" is invalid.*no matches for kind}
  - object: {ref: configmap/settings, cel: self.data.mode == "last"}
  - object: {ref: shelf.example.com/first}
  - object: {ref: configmap/away, namespace: annex}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
