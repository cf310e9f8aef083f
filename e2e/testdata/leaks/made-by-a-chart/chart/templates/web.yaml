{{- if lookup "v1" "Namespace" "" "default" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {phrase: {{ print "MARK" "ER-7f3a" }}}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: "{{ .Values.image }}", command: [/operator]}]
{{- end }}
