#!/bin/sh
# Builds the operator's images into the engine at $DOCKER_HOST. v4 and v5 never mark a Ticket, and
# the build named unsafe does not survive a crash.
set -eu
cd "$(dirname "$0")"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
for build in v1= v2= v3= v4=status v5=status unsafe=names; do
  CGO_ENABLED=0 GOOS=linux go build -ldflags="-s -X=main.flaw=${build#*=}" -o "$folder/operator" ./src
  tar -C "$folder" -c operator | docker import - "ticket-operator:${build%=*}"
done
