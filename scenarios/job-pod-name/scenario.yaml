apiVersion: relapse/v1
kind: Scenario
name: job-pod-name
summary: The pods of a Job that is not indexed get "--1-" in their names
references: [https://github.com/kubernetes/kubernetes/pull/105676]
fidelity: exact
tags: [controller-manager, job, quick]
isolation: namespace
steps:
  - apply: job.yaml
bug:
  - event: {object: job/work, reason: SuccessfulCreate, message: '^Created pod: work--1-[a-z0-9]{5}$'}
fixed:
  - event: {object: job/work, reason: SuccessfulCreate, message: '^Created pod: work-[a-z0-9]{5}$'}
phrases:
  # A name that is cut short after a dot is then refused.
  - message: 'metadata\.generateName: Invalid value: \S{1,63}\.--1-:'
  - message: '[a-z0-9]--1-[bcdfghjklmnpqrstvwxz2456789]{5}'
    generic: true
    hint: the pod belongs to a Job, and "--1" is not part of that Job's name
  - message: '(double|two|consecutive|extra).{0,16}(dash|hyphen)|(rogue|extra|contains?).{0,6}-1'
    about:
      - 'job'
      - 'pod.{0,20}name|name.{0,20}pod'
      - '--1|-1 substring'
    hint: the pod belongs to a Job, and "--1" is not part of that Job's name
identify:
  component: controller-manager
  releases: ">=1.22, <1.23"
  needs:
    - {fact: the pod belongs to a Job, match: 'Controlled By: Job|kind: Job|job-controller|job-name|job\.batch'}
  check: kubectl get pod POD -n NAMESPACE -o jsonpath='{.metadata.generateName} {.metadata.ownerReferences[*].name}'
cases:
  - {kubernetes: 1.22.4, expect: bug}
  - {kubernetes: 1.23.5, expect: fixed}
