apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  containers:
    - {name: client, image: relapse/agent, args: [udp-client, "--to=((ip)):5300", --source-port=41000]}
