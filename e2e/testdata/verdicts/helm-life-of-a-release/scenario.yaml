apiVersion: relapse/v1
kind: Scenario
name: helm-life-of-a-release
summary: >-
  Helm waits for a release, tests it, fails a bad upgrade's test and a stuck one's wait, rolls back and uninstalls,
  so the right answer is fixed.
timeout: 20s
steps:
  - helm: {chart: chart, release: shop, wait: true, test: true, images: &swaps {example.com/shop: busybox}}
    trigger: true
  - {get: {object: deployment/shop, cel: self.status.readyReplicas}, name: waited}
  - helm: {chart: chart, release: shop, test: true, images: *swaps, values: {mode: broken}}
    name: bad
    allowFailure: true
  - helm: {chart: chart, release: shop, wait: true, images: *swaps, values: {mode: stuck}}
    name: stuck
    timeout: 3s
    allowFailure: true
  - helm: {release: shop, rollback: 1, wait: true, test: true}
  - {get: {object: secret, selector: "owner=helm,name=shop", cel: self.metadata.labels.status}, name: history}
  - {get: {object: configmap/shop, cel: self.data.mode}, name: mode}
  - helm: {release: shop, uninstall: true, wait: true}
fixed:
  - step: {name: waited, output: ^1$}
  - step: {name: bad, exitCode: 1, output: shop-test not ready.*Failed}
  - step: {name: stuck, exitCode: 1, output: Deployment/.*/shop not ready}
  - step: {name: history, output: ^superseded\nsuperseded\nfailed\ndeployed$}
  - step: {name: mode, output: ^live$}
  - object: {ref: configmap/farewell}
  - {object: {ref: deployment/shop}, absent: true, for: 1s}
  - {object: {ref: secret, selector: owner=helm}, absent: true, for: 1s}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
