{{- if .Values.bad }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: Bad}}
{{- end }}
---
{{- if .Values.removed }}
{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  mode: overridden by the next line
  mode: "{{ .Values.mode }}"
---
{apiVersion: v1, kind: Endpoints, metadata: {name: warned}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: annex}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: away, namespace: annex}}
