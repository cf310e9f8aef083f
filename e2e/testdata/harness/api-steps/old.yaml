apiVersion: v1
kind: Endpoints
metadata: {name: old}
