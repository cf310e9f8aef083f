# Each pod ends at once, and the next one takes its place.
apiVersion: batch/v1
kind: Job
metadata: {name: endless}
spec:
  completions: 1000
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [sleep, "2"]}]
