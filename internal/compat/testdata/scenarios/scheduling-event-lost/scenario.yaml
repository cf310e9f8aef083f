apiVersion: relapse/v1
kind: Scenario
name: scheduling-event-lost
summary: A pod that cannot be scheduled gets no event if the reason is over 1024 characters long
references: [https://github.com/kubernetes/kubernetes/pull/98715]
fidelity: exact
tags: [scheduler, events, quick]
requires: {kubernetes: ">=1.18"} # an older scheduler names only one lacking resource, so its message stays short
isolation: namespace
steps:
  - apply: pod.yaml
    trigger: true
  - wait: &unschedulable
      object: {ref: pod/web, cel: 'self.status.conditions.exists(c, c.reason == "Unschedulable" && size(c.message) > 1024)'}
  # Its event shows that the scheduler's events get through, and it is sent after the one in question.
  - apply: witness.yaml
  - wait: {event: {object: pod/witness, reason: FailedScheduling}}
bug:
  - *unschedulable
  - event: {object: pod/web, reason: FailedScheduling}
    absent: true
    for: 15s
fixed:
  - event: {object: pod/web, reason: FailedScheduling, message: Insufficient}
phrases:
  - message: 'Server rejected event.*can have at most 1024 characters|is invalid: message: Invalid value.*can have at most 1024 characters'
cases:
  - {kubernetes: 1.20.1, expect: bug}
  - {kubernetes: 1.20.3, expect: fixed}
