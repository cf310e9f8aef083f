#!/usr/bin/env bash
# The steps of action.yml. The inputs come as JSON in RELAPSE_INPUTS, and each becomes an argument and never code.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
home=$RUNNER_TEMP/relapse
export RELAPSE_CACHE=$home/cache RELAPSE_CACHE_LIMIT=${RELAPSE_CACHE_LIMIT:-8Gi}
# Not verdicts, so that each job runs, and not workloads, which are the user's own images.
kept=(relapse-cache-id entries programs snapshots)
mkdir -p "$home"
chmod 700 "$home" # snapshots have keys

digest() { sha256sum | cut -c1-16; }
input() { jq -r --arg name "$1" '.[$name] // ""' <<<"$RELAPSE_INPUTS"; }

keys() {
  cd "$here/../../.."
  local images
  images=relapse-images-$RUNNER_ARCH-$(find images fixtures cmd/relapse-agent internal/agent -type f -print0 |
    sort -z | xargs -0 cat | digest)-
  {
    echo "modules=$(cat go.sum images/*/module/go.sum.txt | digest)"
    echo "week=$(date -u +%G-%V)"
    echo "images=$images"
    echo "job=$images$(jq -c '[.scenario, .setup, .kubernetes, .good, .bad, .from, .to]' <<<"$RELAPSE_INPUTS" | digest)-"
  } >>"$GITHUB_OUTPUT"
}

unpack() {
  [ -f "$home/kept/cache.tar" ] || return 0
  mkdir -p "$RELAPSE_CACHE"
  tar -xf "$home/kept/cache.tar" -C "$RELAPSE_CACHE"
  docker load --quiet --input "$home/kept/images.tar" || echo "the saved images did not load, and will be built again"
  rm -r "$home/kept"
}

run() {
  local args
  jq -j -f "$here/arguments.jq" <<<"$RELAPSE_INPUTS" >"$home/args"
  mapfile -d '' args <"$home/args"
  rm "$home/args"
  unset RELAPSE_INPUTS
  exec "$home/bin/relapse" "${args[@]}"
}

summary() {
  local file
  file=$(input results)/summary.md
  if [ -f "$file" ]; then
    head -c 1000000 <"$file" # GitHub drops a summary of over 1 MiB
  else
    echo "relapse wrote no results. The log of its step says why."
  fi >>"$GITHUB_STEP_SUMMARY"
}

# pack names a key only if there is something that the restored cache lacks.
pack() {
  local images name present=() content
  mapfile -t images < <(docker images --filter 'reference=localhost/relapse-*' --format '{{.Repository}}:{{.Tag}}' | sort)
  [ "${#images[@]}" -gt 0 ] && [ -d "$RELAPSE_CACHE/snapshots" ] || return 0
  content=$({ printf '%s\n' "${images[@]}"; ls "$RELAPSE_CACHE/snapshots"; } | digest)
  [[ $RESTORED_KEY != *-"$content" ]] || return 0
  for name in "${kept[@]}"; do
    [ ! -e "$RELAPSE_CACHE/$name" ] || present+=("$name")
  done
  mkdir -p "$home/kept"
  tar -cf "$home/kept/cache.tar" -C "$RELAPSE_CACHE" "${present[@]}"
  docker save --output "$home/kept/images.tar" "${images[@]}"
  echo "key=$JOB_KEY$content" >>"$GITHUB_OUTPUT"
}

"$1"
