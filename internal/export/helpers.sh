# What follows is the same in every reproduction.

set -u
export LC_ALL=C KUBERC=off
engine=${KIND_EXPERIMENTAL_PROVIDER:-docker}
scale=${TIME_SCALE:-1}
status=125 work='' cluster='' child='' watchdog='' phase='' fresh=''
# The states of a line, in the order in which "all of" takes the least and "any of" the greatest.
no=0 unknown=1 pending=2 yes=3

# No text from the cluster may act on a terminal or a CI system.
say() { printf '%s\n' "$@" | tr -c '\n -~\200-\377' ' ' | sed 's/##\[/## [/g; s/^ *::/: :/'; }
show() { [ ! -s "$1" ] || say "$(head -n 40 "$1" | cut -c 1-400 | sed 's/^/  > /')"; }
answer() { status=$1; say "$name: $2"; exit; }
no_answer() { answer 125 "inconclusive: $1"; }
not_carried_over() { no_answer "this is not carried over, so the script ends here: $1"; }
now() { date +%s; }

k() { kubectl --kubeconfig="$work/kubeconfig" --cache-dir="$work/cache" "$@"; }
list() { k get --request-timeout=20s "$@" >"$work/listed" 2>/dev/null; }

clean_up() {
  trap '' INT TERM HUP PIPE
  for process in $child $watchdog; do kill "$process" 2>/dev/null; done
  if [ -n "$cluster" ] && [ -n "${KEEP:-}" ]; then
    say "the cluster is still up: kubectl --kubeconfig $work/kubeconfig get pods" \
      "remove it with: kind delete cluster --name $cluster --kubeconfig $work/kubeconfig"
    exit "$status"
  fi
  if [ -n "$cluster" ] && ! kind delete cluster --name "$cluster" --kubeconfig "$work/kubeconfig" >/dev/null 2>&1; then
    say "the cluster could not be removed; try: kind delete cluster --name $cluster"
  fi
  [ -z "$work" ] || rm -rf -- "$work"
  exit "$status"
}

choose_config() {
  config=kind-stock.yaml lacks=$stock_image_lacks
  case ${NODE_IMAGE:-} in
  localhost/relapse-node:*) config=kind.yaml lacks=$built_image_lacks ;;
  '') if [ -z "$built_image_lacks" ] && "$engine" image inspect "$built_image" >/dev/null 2>&1; then
    config=kind.yaml lacks=''
  fi ;;
  esac
  [ -z "$lacks" ] || no_answer "a cluster from $config lacks $lacks"
}

# eventually WHAT COMMAND...
eventually() {
  awaited=$1 end=$(($(now) + 180 * scale))
  shift
  until "$@" >"$work/said" 2>&1; do
    [ "$(now)" -lt "$end" ] || { show "$work/said"; no_answer "$awaited"; }
    sleep 1
  done
}

nodes_are_ready() {
  list nodes -o 'jsonpath={range .items[*]}{.status.conditions[?(@.type=="Ready")].status} {.spec.taints}{"\n"}{end}' &&
    [ -s "$work/listed" ] && ! grep -qv '^True ' "$work/listed" && ! grep -q not-ready "$work/listed"
}

start_cluster() {
  choose_config
  new=reproduce-$(printf '%s' "${work##*.}" | tr -c 'a-z0-9' x)-$$
  kind get clusters >"$work/clusters" 2>&1 || { show "$work/clusters"; no_answer "kind cannot reach its engine"; }
  ! grep -qx "$new" "$work/clusters" || no_answer "there is a cluster $new already; run this again"
  cluster=$new
  say "starting the cluster $cluster from $config"
  kind create cluster --name "$cluster" --config "$config" --kubeconfig "$work/kubeconfig" \
    ${NODE_IMAGE:+"--image=$NODE_IMAGE"} >"$work/kind" 2>&1 ||
    { show "$work/kind"; no_answer "kind could not start the cluster"; }
  eventually "the nodes did not become ready" nodes_are_ready
  list nodes -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}' && name="$name on $(cat "$work/listed")"
  k config set-context --current --namespace="$namespace" >/dev/null || no_answer "kubectl cannot set the namespace"
}

make_namespace() {
  case $1 in -*) no_answer "$1 cannot be a namespace" ;; esac
  k create namespace "$1" >"$work/said" 2>&1 || grep -q 'already exists' "$work/said" ||
    { show "$work/said"; no_answer "the namespace $1 could not be made"; }
  eventually "the namespace $1 got no service account" k get --namespace="$1" serviceaccount default
}

# address_of NODE sets $value.
address_of() {
  list "node/$1" -o 'jsonpath={.status.addresses[?(@.type=="InternalIP")].address}'
  value=$(cat "$work/listed")
  case $value in '' | *[!0-9.]*) no_answer "the node $1 has no address" ;; esac
}

await_dns() {
  [ "$config" = kind.yaml ] ||
    eventually "CoreDNS did not start" k rollout status --namespace=kube-system --timeout=5s deployment/coredns
}

# The class of kind's own image would keep claims from the scenario's own volumes.
remove_default_class() {
  k delete --ignore-not-found storageclass standard >/dev/null || no_answer "the default StorageClass is in the way"
}

# An image that the engine lacks is left for the nodes to pull.
load_image() {
  "$engine" image inspect -- "$1" >/dev/null 2>&1 || return 0
  kind load docker-image --name "$cluster" -- "$1" >"$work/kind" 2>&1 ||
    { show "$work/kind"; no_answer "kind could not load $1"; }
}

# A kubectl step runs on the control plane, which has the release's own kubectl and none of your files.
prepare_kubectl() {
  "$engine" exec "$cluster-control-plane" sh -ec 'mkdir -p /reproduce/files
    cp /etc/kubernetes/admin.conf /reproduce/kubeconfig
    kubectl --kubeconfig=/reproduce/kubeconfig config set-context --current --namespace="$1"' \
    sh "$namespace" >/dev/null || no_answer "the control plane's kubectl does not run"
  [ ! -d files ] || tar -cf - files | "$engine" exec -i "$cluster-control-plane" tar -xf - -C /reproduce ||
    no_answer "the files could not be copied to the control plane"
}

# step ID SECONDS must|may TEXT COMMAND... takes a step. One that may fail must still have reached its subject.
step() {
  id=$1 seconds=$(($2 * scale)) allowed=$3
  say "step $id: $4"
  shift 4
  "$@" >"$work/$id.out" 2>"$work/$id.err" </dev/null &
  child=$!
  (
    while [ "$seconds" -gt 0 ]; do sleep 1; seconds=$((seconds - 1)); done
    : >"$work/late"
    kill "$child"
  ) >/dev/null 2>&1 &
  watchdog=$!
  wait "$child" 2>/dev/null
  code=$?
  kill "$watchdog" 2>/dev/null
  wait "$watchdog" 2>/dev/null
  child='' watchdog=''
  echo "$code" >"$work/$id.code"
  cat "$work/$id.out" "$work/$id.err" >"$work/$id.all"
  show "$work/$id.all"
  [ ! -e "$work/late" ] || no_answer "step $id was not done within $seconds seconds"
  [ ! -e "$work/broken" ] || no_answer "step $id could not be taken"
  [ "$code" = 0 ] || [ "$allowed" = may ] || no_answer "step $id failed with exit code $code"
}

broken() { : >"$work/broken"; return 1; }

# ask is kubectl, whose failure counts only if it is the API server's answer.
ask() {
  k "$@" 2>"$work/said"
  code=$?
  cat "$work/said" >&2
  [ "$code" = 0 ] || grep -Eq 'Error from server|is invalid|Apply failed|no matches for kind' "$work/said" || broken
  return "$code"
}

# kubectl prints several objects as a list.
deliver() { ask "$@" -o 'go-template={{range .items}}{{println .metadata.name}}{{else}}{{println .metadata.name}}{{end}}'; }

# A definition that is never served may be the bug.
await_definition() { k wait --for=condition=Established --timeout=15s -- "crd/$1" >/dev/null 2>&1 || :; }

# keeps_its_type fails for text, such as 1.10, 007 or yes, that YAML would take for a number or a switch.
keeps_its_type() {
  printf '%s\n' "$1" | grep -Eiqx '[0-9]+\.[0-9]*0|0[0-9]+|0x[0-9a-f]+|[0-9]+e[0-9]+|y|n|yes|no|on|off' || return 0
  echo "the saved value $1 needs quotes round its variable" >&2
  broken
}

# filled FILE NAME VALUE... prints a file with its variables filled in.
filled() {
  file=$1 edits=''
  shift
  while [ $# -gt 0 ]; do
    edits="${edits}s|(($1))|$2|g;"
    shift 2
  done
  sed "$edits" "$file"
}

# selected KIND NAMESPACE SELECTOR ARGUMENTS... asks about all that the selector picks, and fails if that is nothing.
selected() {
  list --namespace="$2" --selector="$3" -o name -- "$1" || { broken; return; }
  [ -s "$work/listed" ] || { echo "nothing matches $1 with $3" >&2; return 1; }
  place=$2
  shift 3
  set -- "$@" --namespace="$place" --
  while IFS= read -r object; do set -- "$@" "$object"; done <"$work/listed"
  ask "$@"
}

# in_pod NAMESPACE NAME SELECTOR CONTAINER one|any COMMAND...
in_pod() {
  list pods --namespace="$1" --selector="$3" --field-selector="status.phase=Running${2:+,metadata.name=$2}" \
    -o 'go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}}{{"\n"}}{{end}}{{end}}'
  place=$1 container=$4 pod=$(head -n 1 "$work/listed")
  if [ -z "$pod" ] || { [ "$5" = one ] && [ "$(grep -c '' "$work/listed")" != 1 ]; }; then
    echo "the step needs one running pod, and has $(grep -c '' "$work/listed")" >&2
    broken
    return
  fi
  shift 5
  k exec --namespace="$place" --container="$container" "pod/$pod" -- "$@" 2>"$work/said"
  code=$?
  sed '/^Default[a-z]* container /d; /^command terminated with exit code /d' "$work/said" >&2
  [ "$code" = 0 ] || { [ "$code" -lt 126 ] && grep -q 'command terminated with exit code' "$work/said"; } || broken
  return "$code"
}

# on_node NODE COMMAND...
on_node() {
  node=$cluster-$1
  shift
  "$engine" exec "$node" "$@" 2>"$work/said"
  code=$?
  cat "$work/said" >&2
  if [ "$code" -ge 125 ] || { [ "$code" != 0 ] && grep -Eq "$no_attempt" "$work/said"; }; then broken; fi
  return "$code"
}
no_attempt='response from daemon|unknown (shorthand )?flag|unknown command|connection to the server|Unable to connect'

# own_kubectl FOLDER ARGUMENTS...
own_kubectl() {
  on_node control-plane sh -c 'mkdir -p "/reproduce/files/$1" && cd "/reproduce/files/$1" && shift &&
    KUBECONFIG=/reproduce/kubeconfig exec kubectl "$@"' sh "$@"
}

deleted_something() { ! grep -q '^No resources found' "$work/$1.all" || no_answer "step $1 picked nothing"; }

# output_of ID sets $value. It goes into files, patterns and templates, so it may have nothing that means something there.
output_of() {
  value=$(sed 's/^[[:space:]]*//; s/[[:space:]]*$//' "$work/$1.out")
  [ "$(cat "$work/$1.code")" = 0 ] || [ ! -s "$work/$1.err" ] || no_answer "step $1 failed, and so saved nothing"
  case $value in
  '' | *[!A-Za-z0-9._:/@+=-]*) no_answer "step $1 did not print one plain word, which is all that this script can save" ;;
  esac
}

literally() { printf '%s' "$1" | sed 's/[.+]/[&]/g'; }

# A text is matched as one line, with \r for its line breaks.
matching() { grep -aE -e "$(printf '%b' "$1")"; }
plain() { sed "s/$(printf '\033')\[[0-9;]*m//g"; }
whole() { plain | tr '\n' '\r' && echo; }
is_named() {
  # shellcheck disable=SC2254 # it is a pattern
  case $2 in ${1:-*}) ;; *) return 1 ;; esac
}

# tally FILE PATTERN counts the lines that match.
tally() {
  plain <"$1" | tr -d '\r' | matching "$2" >"$work/matched"
  [ $? -lt 2 ] || doubt=yes
  found=$((found + $(grep -ac '' "$work/matched")))
  [ ! -s "$work/matched" ] || seen=$(tail -n 1 "$work/matched")
}

# Each of these looks once. It adds to how many things it has $found among those it has $picked, quotes what it has
# $seen, and sets $doubt if there may be more.

unknown_to_this_script() { doubt=yes; }

# objects KIND NAMESPACE NAME SELECTOR TEMPLATE: the template prints a formula of 0 (no), 1 (unknown) and 3 (yes).
objects() {
  list --namespace="$2" --selector="$4" \
    -o "go-template={{range \$self := .items}}$5 {{\$self.metadata.name}}{{\"\\n\"}}{{end}}" -- "$1" || return
  while read -r formula object; do
    is_named "$3" "$object" || continue
    case $formula in '' | *[!013\(\)\&\|]*) return 1 ;; esac
    picked=$((picked + 1))
    # shellcheck disable=SC2004 # without the $, dash takes it for a number
    case $(($formula)) in
    3) found=$((found + 1)) seen="$seen$1/$object " ;;
    1) doubt=yes ;;
    esac
  done <"$work/listed"
}

# events KIND NAMESPACE NAME SELECTOR FIELDS PATTERN: with no namespace, those of all.
events() {
  picked=1
  if [ -n "$1" ]; then
    objects "$1" "$2" "$3" "$4" 0 || [ -z "$4" ] || return
    cut -d ' ' -f 2- "$work/listed" >"$work/subjects"
    picked=$((picked - 1))
  fi
  scope=--namespace=$2
  [ -n "$2" ] || scope=--all-namespaces
  list events "$scope" --field-selector="$5" -o 'go-template={{range .items}}
    {{- if .series}}{{.series.count}}{{else}}{{or .count 1}}{{end}}
    {{- printf "\x1f%v\x1f%v\x1e" .involvedObject.name (or .message "")}}{{end}}' || return
  plain <"$work/listed" | tr '\n\036' '\r\n' >"$work/events"
  while IFS=$(printf '\037') read -r times object message; do
    case $times in '' | *[!0-9]*) doubt=yes; continue ;; esac
    is_named "$3" "$object" && { [ -z "$4" ] || grep -qxF -e "$object" "$work/subjects"; } || continue
    printf '%s\n' "$message" | matching "$6" >/dev/null
    case $? in
    0) found=$((found + times)) seen="$object: $message" ;;
    1) ;;
    *) doubt=yes ;;
    esac
  done <"$work/events"
  # From 25 events about one object on, Kubernetes drops most.
  list events "$scope" -o 'go-template={{range .items}}{{or .count 1}} {{.involvedObject.name}}{{"\n"}}{{end}}' || return
  sort -k 2 "$work/listed" >"$work/events"
  total=0 last=''
  while read -r times object; do
    case $times in '' | *[!0-9]*) continue ;; esac
    [ "$object" = "$last" ] || total=0 last=$object
    total=$((total + times))
    [ "$total" -lt 25 ] || ! is_named "$3" "$object" || doubt=yes
  done <"$work/events"
}

# logs NAMESPACE NAME SELECTOR CONTAINER PATTERN: a node keeps only the present and the previous run of a container.
logs() {
  list pods --namespace="$1" --selector="$3" -o 'go-template={{range $pod := .items}}
    {{- range .status.initContainerStatuses}}{{$pod.metadata.name}} {{.name}} {{.restartCount}} {{or .containerID "-"}}{{"\n"}}{{end}}
    {{- range .status.containerStatuses}}{{$pod.metadata.name}} {{.name}} {{.restartCount}} {{or .containerID "-"}}{{"\n"}}{{end}}
    {{- end}}' || return
  while read -r pod container restarts started; do
    is_named "$2" "$pod" && is_named "$4" "$container" && [ "$started" != - ] || continue
    picked=$((picked + 1))
    k logs --request-timeout=20s --namespace="$1" --container="$container" "pod/$pod" >"$work/log" 2>/dev/null || doubt=yes
    if [ "$restarts" != 0 ]; then
      k logs --request-timeout=20s --namespace="$1" --container="$container" --previous "pod/$pod" \
        >"$work/earlier" 2>/dev/null && [ "$restarts" = 1 ] || doubt=yes
      # Between two runs, both are the same log.
      cmp -s "$work/earlier" "$work/log" || tally "$work/earlier" "$5"
    fi
    tally "$work/log" "$5"
  done <"$work/listed"
}

# journal UNIT PATTERN NODE...
journal() {
  unit=$1 pattern=$2
  shift 2
  for node; do
    "$engine" exec "$cluster-$node" journalctl --quiet --all --no-pager --output=cat \
      ${unit:+"_SYSTEMD_UNIT=${unit%.service}.service" + "SYSLOG_IDENTIFIER=$unit"} >"$work/log" 2>/dev/null || return
    [ ! -s "$work/log" ] || picked=$((picked + 1))
    tally "$work/log" "$pattern"
  done
}

# ended ID EXIT-CODE OUTPUT WARNING: each may be empty.
ended() {
  [ -e "$work/$1.code" ] || return 0
  picked=1 code=$(cat "$work/$1.code")
  [ "${2:-$code}" = "$code" ] || return 0
  whole <"$work/$1.all" | matching "$3" >/dev/null || { [ $? = 1 ]; return; }
  [ -z "$4" ] || sed -n 's/^Warning: //p' "$work/$1.err" | matching "$4" >/dev/null || { [ $? = 1 ]; return; }
  found=1 seen="exit code $code: $(cat "$work/$1.all")"
}

# observe ID TEXT HOW COUNT SECONDS LOOK... sets the $state of a line. HOW is one of:
#   now       so many match now            every     the same, and unknown if others do not
#   all       all that it picks match now  ever      the same as now, but a brief state may have been missed
#   happened  so many have been seen       never     the opposite of happened
#   absent    the opposite of now          gone      the same, and there need be nothing to look at
#   again     the same as happened, and unknown if it did so only during the set-up
observe() {
  line=$1 text=$2 how=$3 need=$4 lasts=$5
  shift 5
  before=0 old=0 most=0 began=0 relapsed=0 found=0 picked=0 doubt='' seen=''
  [ ! -e "$work/line-$line" ] || read -r before old most began relapsed <"$work/line-$line"
  if ! "$@"; then
    [ "$phase" != mark ] || no_answer "the script could not look for $text"
    found=0 doubt=yes
  fi
  [ "$phase" != mark ] || before=$found most=0 old=0
  found=$((found - before))
  [ "$found" -ge 0 ] || found=0 doubt=yes
  case $how in
  ever | happened | again | never) [ "$found" -ge "$most" ] || found=$most ;;
  all) [ "$picked" -le "$need" ] || need=$picked ;;
  esac
  most=$found
  case $phase in
  trigger) old=$found ;;
  '') weigh ;;
  esac
  echo "$before $old $most $began $relapsed" >"$work/line-$line"
}

weigh() {
  if [ "$found" -ge "$need" ]; then
    state=$yes
  elif [ -n "$doubt" ] || [ "$how" = ever ]; then
    state=$unknown
  else
    state=$no old=0
  fi
  case $how/$state in
  again/"$no") [ "$before" = 0 ] || state=$unknown ;;
  every/"$yes") [ "$found" -ge "$picked" ] || state=$unknown ;;
  never/"$yes" | absent/"$yes" | gone/"$yes") state=$no relapsed=$((relapsed || began)) ;;
  never/"$no" | absent/"$no") [ "$picked" -gt 0 ] && state=$yes || state=$unknown ;;
  gone/"$no") state=$yes ;;
  esac
  # In a signature, what has come back once is not absent.
  [ "$state" != "$yes" ] || [ "$relapsed" = 0 ] || [ -n "$waiting" ] || state=$unknown
  if [ "$state" != "$yes" ]; then
    began=0
  elif [ "$lasts" -gt 0 ]; then
    [ "$began" != 0 ] || began=$(now)
    [ $(($(now) - began)) -gt $((lasts * scale)) ] || state=$pending
  fi
  if [ "$state" = "$yes" ] && { [ "$lasts" -gt 0 ] || is_new; }; then fresh=yes; fi
  if [ "$state" = "$no" ] && [ "$picked" -gt 0 ]; then witnessed=yes; fi
  case $state in
  "$yes") verb=holds ;; "$pending") verb='has not held long enough' ;;
  "$no") verb='does not hold' ;; *) verb='is unknown' ;;
  esac
  printf '%s %s: %s\n' "$role" "$verb" "$text" >>"$work/report"
  [ -z "$seen" ] || printf '  %s\n' "$(printf '%s' "$seen" | tr '\r\n' '  ')" >>"$work/report"
}

# What was so before the trigger is no evidence. Nor is a state that a sound start may pass through, until it has lasted.
is_new() {
  [ "$found" -gt "$old" ] && case $role/$how in bug/now | bug/ever) [ "$(now)" -ge "$half_time" ] ;; esac
}

# A signature's lines are taken one by one, each followed by `also`. Those of an anyOf have `either`.
also() { [ "$state" -ge "$least" ] || least=$state; [ "$state" != "$unknown" ] || unsure=yes; }
either() { [ "$state" -le "$best" ] || best=$state; }
judge() { role=$1 least=$yes fresh='' witnessed='' unsure=''; "$1_lines"; }

# mark LINE counts from now on, and before_trigger notes what is so already.
mark() { phase=mark; "$1"; phase=''; }
before_trigger() { phase=trigger state=$no; judge bug; judge fixed; phase=''; }

# await ID SECONDS must|may TEXT LINE
await() {
  id=$1 end=$(($(now) + $2 * scale)) role=wait waiting=yes
  say "step $id: $4"
  while :; do
    : >"$work/report"
    "$5"
    [ "$state" != "$yes" ] && [ "$(now)" -lt "$end" ] || break
    sleep 1
  done
  if [ "$state" != "$yes" ] && { [ "$3" = must ] || [ "$state" != "$no" ]; }; then
    show "$work/report"
    no_answer "step $id did not hold within $2 seconds"
  fi
  echo $((state != yes)) >"$work/$id.code"
  : >"$work/$id.all"
  : >"$work/$id.err"
  rm -f -- "$work/line-$line"
}

# start_rounds ID TIMES SECONDS
start_rounds() { repeat=$1 round=1 rounds=$2 last_start=$(($(now) + $3 * scale)); }
before_rounds() { phase=trigger state=$no; "$1"; phase=''; }
has_come_true() { role=until waiting=yes fresh=''; : >"$work/report"; "$1"; [ "$state" = "$yes" ] && [ -n "$fresh" ]; }
next_round() {
  [ "$round" != "$rounds" ] && [ "$(now)" -lt "$last_start" ] || no_answer "step $repeat ran out after $round rounds"
  round=$((round + 1))
}

pause() { say "step $1: sleep $2"; sleep $(($2 * scale)); }

# pods_without PATTERN REASON ends the script if a pod of the scenario waits for such a reason.
pods_without() {
  list pods --all-namespaces --field-selector=metadata.namespace!=kube-system \
    -o 'jsonpath={.items[*].status..waiting.reason} {.items[*].status.conditions[*].reason}' || return 0
  ! grep -Eq "$1" "$work/listed" || no_answer "$2"
}

# A broken cluster, or one that lacks an image, could pass for the bug or for an absence.
check_cluster() {
  if [ -z "$bug_breaks_the_cluster" ]; then
    list --raw /healthz && nodes_are_ready &&
      list pods --namespace=kube-system --selector=tier=control-plane -o 'jsonpath={.items[*].status..state}' &&
      ! grep -Eq 'CrashLoopBackOff|terminated' "$work/listed" || no_answer "the cluster is not healthy"
  fi
  [ -n "$about_pulls" ] || pods_without 'ErrImage|ImagePull' "a pod cannot get its image"
}

conclude() {
  half_time=$(($(now) + (timeout * scale + 1) / 2))
  end=$(($(now) + timeout * scale)) waiting='' bug=$no bug_held='' fixed_held=''
  while :; do
    : >"$work/report"
    judge given
    given=$least
    [ -n "$only_fixed" ] || { judge bug; bug=$least bug_fresh=$fresh; }
    judge fixed
    fixed=$least
    if [ "$given" = "$yes" ]; then
      [ "$bug" != "$yes" ] || [ -z "$bug_fresh" ] || bug_held=yes
      [ "$fixed" != "$yes" ] || [ -z "$fresh" ] || fixed_held=yes
      case $bug/$bug_held,$fixed/$fixed_held in
      */yes,*/yes) verdict 125 "inconclusive: both signatures have held" ;;
      "$yes/yes,$no/") verdict 1 bug ;;
      "$no/,$yes/yes")
        [ -z "$race" ] || verdict 125 "inconclusive: the bug is a race, and one clean run does not show a fix"
        verdict 0 fixed ;;
      esac
    fi
    # A `for` that has begun may run to its end.
    case $bug$fixed in *"$pending"*) grace=$((longest_for * scale + 2)) ;; *) grace=0 ;; esac
    [ "$(now)" -lt $((end + grace)) ] || break
    sleep 1
  done
  if [ "$only_fixed/$given/$fixed/$witnessed/$unsure$fixed_held" = "yes/$yes/$no/yes/" ]; then
    pods_without 'ContainerCreating|Unschedulable' "a pod has not started, which may be all that keeps fixed from holding"
    verdict 1 "bug (this rests on a timeout: fixed did not hold within $((timeout * scale)) seconds)"
  fi
  verdict 125 "inconclusive: no signature held with the other ruled out, within $((timeout * scale)) seconds"
}

verdict() {
  show "$work/report"
  [ "$1" = 125 ] || check_cluster
  answer "$1" "$2"
}

trap clean_up EXIT
trap 'status=130; exit' INT TERM HUP PIPE
case $scale in 0* | *[!0-9]*) no_answer "TIME_SCALE must be a whole number, such as 2" ;; esac
for program in kind kubectl "$engine"; do
  command -v "$program" >/dev/null || no_answer "$program is not on PATH"
done
CDPATH='' cd -- "$(dirname -- "$0")" || exit
work=$(mktemp -d "${TMPDIR:-/tmp}/reproduce.XXXXXXXX") || exit
export KUBECONFIG="$work/kubeconfig"
start_cluster
set_up
steps
conclude
