apiVersion: relapse/v1
kind: Scenario
name: custom-resource
summary: A kind that a step defines is watched, a second apply prunes, and a rejection or an unmet wait is an answer
steps:
  - apply: widget.yaml
  - {patch: {object: widget/w, merge: {size: large}}, name: bad, allowFailure: true}
  - patch: {object: widget/w, merge: {size: 2}}
  - {wait: {object: {ref: widget/w, cel: self.size == 99}}, name: never, timeout: 1s, allowFailure: true}
  - apply: again.yaml
bug:
  - step: {name: bad, exitCode: 0}
fixed:
  - step: {name: bad, exitCode: 1, output: must be of type integer}
  - {object: {ref: widget/w, cel: oldSelf.size == 1 && self.size == 2}, ever: true}
  - object: {ref: widget/w, cel: "self.size == 3 && !has(self.metadata.labels)"}
  - step: {name: never, exitCode: 1}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
