apiVersion: relapse/v1
kind: Scenario
name: applications
summary: An overlay keeps its namespaces and its data, and a chart is installed and upgraded with its hooks
steps:
  - {kustomize: prod, trigger: true}
  - wait: {log: {pod: db-0, namespace: db, message: 1 starts}}
  - delete: {object: pod/db-0, namespace: db}
  - helm: {chart: chart, release: web, namespace: shop}
  - wait: {object: {ref: configmap/web-cache, namespace: shop}}
  - helm: {chart: chart, release: web, namespace: shop, values: {greeting: again, cache: {enabled: false}}}
  - apply: {file: more, verbatim: true}
fixed:
  - object: {ref: namespace/shop, cel: 'self.metadata.labels["pod-security.kubernetes.io/enforce"] == "baseline"'}
  - object: {ref: configmap/settings, namespace: shop, cel: self.data.of == "shop" && self.metadata.labels.tier == "prod"}
  - object: {ref: configmap/settings, namespace: db, cel: self.data.of == "db"}
  - log: {pod: db-0, namespace: db, message: 2 starts}
  - log: {pod: migrate-*, namespace: shop, message: migrated to 1}
  - log: {pod: migrate-*, namespace: shop, message: migrated to 2}
  - {object: {ref: job/migrate, namespace: shop}, absent: true, for: 1s}
  - {object: {ref: configmap/web-cache, namespace: shop}, absent: true, for: 1s}
  - object:
      ref: shelf/web
      namespace: shop
      cel: >-
        self.spec.greeting == "again" && self.spec.kubernetes == "v((kubernetes))" && self.spec.served &&
        self.spec.revision == 2 && self.spec.settings == "db"
  - object: {ref: shelf/from-folder, cel: 'self.spec.query == "sum((" + "up))"'}
cases:
  - {kubernetes: 1.34.3, expect: fixed}
