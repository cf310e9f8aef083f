apiVersion: example.com/v1
kind: Shelf
metadata:
  name: {{ .Release.Name }}
spec:
  greeting: {{ .Values.greeting }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  served: {{ .Capabilities.APIVersions.Has "example.com/v1/Shelf" }}
  revision: {{ .Release.Revision }}
  settings: {{ dig "data" "of" "none" (lookup "v1" "ConfigMap" "db" "settings") }}
