apiVersion: v1
kind: Pod
metadata: {name: crashing}
spec: {containers: [{name: main, image: busybox, command: [sh, -c, 'echo cannot read the settings; exit 3']}]}
---
apiVersion: v1
kind: Pod
metadata: {name: too-large}
spec: {containers: [{name: main, image: busybox, resources: {requests: {cpu: "1000"}}}]}
