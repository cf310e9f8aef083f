version: 0.1
log: {level: warn}
storage:
  filesystem: {rootdirectory: /var/lib/docker-registry}
http: {addr: ":5000", secret: only-one-instance}
