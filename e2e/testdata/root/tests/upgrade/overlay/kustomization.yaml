resources: [../../../base]
namePrefix: test-
patches:
  - patch: |
      {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {greeting: from the overlay}}
