#!/bin/sh
# Builds the operator's images into your Docker, or else relapse's private one. v4 and v5 never mark a Ticket, and
# each build with a name has a flaw that takes a fault to show: see src/main.go.
# Arguments such as v1= or unsafe=names build only those, as TAG=FLAW.
set -eu
cd "$(dirname "$0")"
if ! docker info >/dev/null 2>&1; then
  DOCKER_HOST=$(relapse doctor | grep -om1 'unix://[^,]*')
  export DOCKER_HOST
fi
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
[ $# -gt 0 ] || set -- v1= v2= v3= v4=status v5=status unsafe=names \
  brittle=brittle restless=restless trusting=trusting memo=memo
for build; do
  CGO_ENABLED=0 GOOS=linux go build -ldflags="-s -X=main.flaw=${build#*=}" -o "$folder/operator" ./src
  tar -C "$folder" -c operator | docker import - "ticket-operator:${build%=*}"
done
