# hunt.json is what commit 86c2279 wrote for `relapse hunt . -k 1.34.3 --faults restart`, when its budget ended.
apiVersion: relapse/v1
kind: Scenario
name: settings
steps:
  - apply: settings.yaml
  - patch: {object: configmap/settings, merge: {data: {colour: red}}}
  - patch: {object: configmap/settings, merge: {data: {colour: green}}}
  - patch: {object: configmap/settings, merge: {data: {colour: white}}}
  - patch: {object: configmap/settings, merge: {data: {colour: black}}}
fixed:
  - object: {ref: configmap/settings, cel: self.data.colour == "black"}
