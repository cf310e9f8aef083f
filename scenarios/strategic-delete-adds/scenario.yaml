apiVersion: relapse/v1
kind: Scenario
name: strategic-delete-adds
summary: A strategic patch that deletes an item from an empty list adds it
references: [https://github.com/kubernetes/kubernetes/pull/105421]
fidelity: exact
tags: [apiserver, quick]
isolation: namespace
steps:
  - apply: configmap.yaml
  - patch:
      object: configmap/settings
      strategic:
        metadata:
          labels: {patched: "yes"}
          $deleteFromPrimitiveList/finalizers: [example.test/hold]
bug:
  - object: {ref: configmap/settings, cel: 'self.metadata.finalizers == ["example.test/hold"]'}
fixed:
  - object: {ref: configmap/settings, cel: 'self.metadata.labels.patched == "yes" && !has(self.metadata.finalizers)'}
phrases:
  - message: 'deleteFromPrimitiveList|\$patch\W{0,3}delete'
    about:
      - '(add|insert|creat|append)\w{0,3}.{0,60}instead|instead.{0,40}(add|insert)|(is|are|gets?|was) added|adds'
      - 'empty|nil|(not|never|sn''t|don''t|won''t) exist|missing|absent'
    hint: the list was empty or not set before the patch
cases:
  - {kubernetes: 1.22.4, expect: bug}
  - {kubernetes: 1.29.4, expect: fixed}
