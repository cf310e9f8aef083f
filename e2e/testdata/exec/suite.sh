#!/bin/sh
# Does what an operator's Makefile and its tests do, and then fails with 7. Any other code is a step's.
set -eux
image=relapse-test-exec:$RELAPSE_KUBERNETES
trap 'docker rmi "$image"' EXIT
kind get clusters | grep -x "$KIND_CLUSTER"
docker cp "$KIND_CLUSTER-control-plane:/relapse/agent" - | docker import - "$image"
kind load docker-image "$image" --name "$KIND_CLUSTER"
kubectl version --client | grep -F "v$RELAPSE_KUBERNETES"

kubectl create namespace tests
kubectl create serviceaccount default -n tests || true
kubectl apply -n tests -f "$(dirname "$0")/pods.yaml"
kubectl run loaded -n tests --image="$image" --image-pull-policy=Never --restart=Never --command -- /agent
kubectl wait -n tests pod/loaded --for='jsonpath={.status.containerStatuses[0].state.terminated.reason}=Error' --timeout=90s
kubectl wait -n tests pod/web --for=condition=Ready --timeout=90s
kubectl logs -n tests web
kubectl delete -n tests pod/loaded --now
kind delete cluster --name "$KIND_CLUSTER"
exit 7
