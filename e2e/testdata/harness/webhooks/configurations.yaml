apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: fixture}
webhooks:
  - &hook
    name: patch.example.test
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ((namespace))}}
    clientConfig: {caBundle: ((webhook.ca)), service: {name: hook, namespace: ((namespace))}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  - <<: *hook
    name: deny.example.test
    clientConfig: {caBundle: ((webhook.ca)), service: {name: hook, namespace: ((namespace)), port: 8444}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
  - <<: *hook
    name: slow.example.test
    timeoutSeconds: 1
    clientConfig: {caBundle: ((webhook.ca)), service: {name: hook, namespace: ((namespace)), port: 8445}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
    - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {caBundle: ((webhook.ca)), service: {name: hook, namespace: ((namespace))}}
