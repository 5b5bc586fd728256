#!/bin/bash
# Runs the shipped manifests on a real Kubernetes cluster, which it starts and stops.
# Needs root, Debian, micromamba and cgroup v1.
# Usage: kubernetes.sh [FOLDER_OF_BUILT_EXAMPLES]
set -euo pipefail
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"

cluster() { "$root/tests/deploy/kubernetes-cluster.sh" "$1" "$dir/k" "${@:2}"; }
stop_cluster() { cluster down; }
kube() { ip netns exec "$KUBE_NETNS" kubectl --cache-dir="$dir/cache" --namespace=jobs "$@"; }
show_logs() { kube get pods -o wide && kube get events | tail -n 5 && show_driver; }

job=none
output() { kube logs "job/$job"; }
events() { kube exec "job/$job" -- sh -c 'cat /scratch/events/*'; }
made_by_drivers() { kube get "$1" -l app.kubernetes.io/managed-by=firesteel -o "${2:-name}"; }
pod_of() { made_by_drivers pods | grep -- "-$1\$"; }

# The node has too few CPUs to reserve one for each executor.
MODEST='{spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}'

# submit NAME SHELL_COMMAND EXECUTOR_TEMPLATE [VARIABLE=VALUE...]: the shipped Job, with only these changed.
submit() {
  job=$1
  kube patch --local -f "$root/deploy/kubernetes/job.yaml" -o yaml --patch "
    metadata: {name: $1}
    spec:
      template:
        metadata: {annotations: {executor-template: '$3'}}
        spec: {containers: [{name: driver, image: 'localhost/jobs:test', command: [sh, -c], args: ['$2']}]}" |
    kube set env --local -f - -o yaml FIRESTEEL_UI=off FIRESTEEL_EVENT_LOG=/scratch/events "${@:4}" |
    kube create -f - >/dev/null
}

phase() { kube get pods -l "job-name=$job" -o 'jsonpath={.items[*].status.phase}'; }
has_ended() { [[ $(phase) =~ Succeeded|Failed ]]; }
none_are_left() { prints_nothing made_by_drivers pods,secrets; }
namespace_is_empty() { prints_nothing kube get jobs,pods,secrets -o name; }

# expect_end PHASE: a driver that ends by itself removes what it made, even while its Job is kept.
expect_end() {
  wait_for has_ended
  [[ $(phase) == "$1" ]] || fail "the driver's Pod has $(phase)"
  wait_for none_are_left
}

# expect_error PART...
expect_error() {
  expect_end Failed
  local error
  error=$(output | sed -n '/^Error/,$p')
  echo "$error"
  mentions "$error" "$@"
}

copy_programs "$dir/image/bin" "${1-}"
write_words "$dir/image/words"
install_packages containerd runc containernetworking-plugins busybox-static iptables iproute2 openssl
environment=$(cluster up)
eval "$environment"
cp -a "$dir/k/busybox/." "$dir/image"
ldd "$dir"/image/bin/{word_count,suite} | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs cp --parents -L -t "$dir/image"
cluster image jobs "$dir/image"
kube create namespace jobs >/dev/null
kube label namespace jobs pod-security.kubernetes.io/enforce=restricted >/dev/null
kube apply -f "$root/deploy/kubernetes/rbac.yaml" >/dev/null
wait_for kube get serviceaccount/default configmap/kube-root-ca.crt

check "word_count on two executors"
submit word-count 'word_count /words && cat /scratch/events/*' "$MODEST"
expect_end Succeeded
output | grep -Ev '^([{]|warning:)' | diff - "$dir/counts"
[[ $(output | busy_executors) == "1 2" ]] || fail "an executor did no work"
mentions "$(output)" '"host":"node"'

check "pagerank survives the deletion of a Pod"
submit pagerank "exec suite $PAGERANK 100000" "$MODEST" FIRESTEEL_K8S_MEMORY_LIMIT=256MiB
wait_for has_worked 1
wait_for has_worked 2
kube delete "$(pod_of 1)" >/dev/null
expect_loss 1 "was deleted" '"caused_by_tasks":false'
wait_for has_worked 3
expect_more_pageranks

check "and the kernel's killing a whole container for memory"
# Under cgroup v2 it always does. Under v1 it does when it picks process 1.
# shellcheck disable=SC2016
kube exec "$(pod_of 2)" -- sh -c 'for p in /proc/[0-9]*; do echo 0 >$p/oom_score_adj; done
  echo 1000 >/proc/1/oom_score_adj; (sleep 1; exec tail /dev/zero) </dev/null >/dev/null 2>&1 &'
expect_loss 2 "has run out of memory (OOMKilled)"
wait_for has_worked 4
expect_more_pageranks

check "the secret is in no Pod's spec, log or command line"
secret=$(made_by_drivers secrets 'jsonpath={.items[*].data.ticket}' | base64 -d | secret_of_ticket)
visible=$(kube get pods -o yaml && output && events && kube logs "$(pod_of 4)" && kube exec "$(pod_of 4)" -- ps)
[[ $visible != *"$secret"* ]] || fail "the secret is visible"

check "deleting the Job leaves nothing behind"
kube delete jobs --all >/dev/null
wait_for namespace_is_empty

briefly=(FIRESTEEL_EXECUTOR_WAIT=15s FIRESTEEL_K8S_EXECUTORS=1)

check "an image that cannot be pulled"
submit unpullable 'exec word_count /words' '{spec: {containers: [{image: "localhost/missing:1"}]}}' "${briefly[@]}"
expect_error "the image localhost/missing:1 cannot be pulled"

check "a Pod that cannot be scheduled"
submit unschedulable 'exec word_count /words' '{}' FIRESTEEL_EXECUTOR_CORES=4000 FIRESTEEL_EXECUTOR_WAIT=5s
expect_error "cannot be scheduled" "Insufficient cpu"

check "an executor that is killed for memory"
# With a budget above the container's limit, the engine caches more than fits.
submit greedy 'exec suite group_by_test 1 1 none 1' '{spec: {containers: [{resources: {limits: {memory: 96Mi}}}]}}' \
  FIRESTEEL_MEMORY=4GiB FIRESTEEL_K8S_EXECUTORS=1
expect_error "has run out of memory"

check "an executor that is evicted"
submit hoarder "exec suite $PAGERANK 100000" \
  '{spec: {volumes: [{name: scratch, emptyDir: {sizeLimit: 1Ki}}]}}' FIRESTEEL_K8S_EXECUTORS=1
expect_loss 1 "(Evicted)" "exceeds the limit" '"caused_by_tasks":true'
kube delete jobs --all >/dev/null
wait_for namespace_is_empty

check "a quota with no room"
kube create quota one-pod --hard=pods=1 >/dev/null
wait_for kube wait quota/one-pod --for='jsonpath={.status.used.pods}=0' --timeout=0
submit over-quota 'exec word_count /words' '{}' FIRESTEEL_EXECUTOR_WAIT=5s
expect_error "exceeded quota: one-pod"
kube delete quota one-pod >/dev/null

check "a missing permission"
kube patch role firesteel-driver --type=json --patch '[{"op": "remove", "path": "/rules/0/verbs/0"}]' >/dev/null
submit forbidden 'exec word_count /words' '{}'
expect_error "lacks a permission" 'cannot create resource "pods"'

check "a driver outside a Pod"
mentions "$(FIRESTEEL_MASTER=k8s ip netns exec "$KUBE_NETNS" env -u KUBERNETES_SERVICE_HOST "$dir/image/bin/word_count" none 2>&1)" \
  "must run in a Pod"

check "all passed"
