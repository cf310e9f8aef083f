apiVersion: relapse/v1
kind: Scenario
name: custom-resource
summary: A kind that a step defines is watched, and an API rejection is an answer
steps:
  - apply: widget.yaml
  - {patch: {object: widget/w, merge: {size: large}}, name: bad, allowFailure: true}
  - patch: {object: widget/w, merge: {size: 2}}
  - patch: {object: widget/w, merge: {size: 3}}
bug:
  - step: {name: bad, exitCode: 0}
fixed:
  - step: {name: bad, exitCode: 1, output: must be of type integer}
  - {object: {ref: widget/w, cel: oldSelf.size == 1 && self.size == 2}, ever: true}
  - object: {ref: widget/w, cel: self.size == 3}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
