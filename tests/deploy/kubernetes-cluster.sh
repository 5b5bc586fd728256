#!/usr/bin/env bash
# A real one-node Kubernetes cluster in private namespaces with no route out.
# Needs root, micromamba, cgroup v1 and the Debian packages that kubernetes.sh installs.
#   eval "$(kubernetes-cluster.sh up DIR)"
#   ip netns exec "$KUBE_NETNS" kubectl get nodes
#   kubernetes-cluster.sh image DIR NAME ROOTFS  # imports ROOTFS as localhost/NAME:test
#   kubernetes-cluster.sh down DIR
# Nothing can be pulled: use imagePullPolicy Never. localhost/busybox:test is preloaded.
set -euo pipefail

usage() { echo "usage: $0 up|down DIR, or $0 image DIR NAME ROOTFS" >&2; exit 2; }
(($# >= 2)) || usage
self=$(realpath "$0")
dir=$(realpath -m "$2")
tools=$HOME/.cache/test-infra/kubernetes
netns=kube-$(cksum <<<"$dir" | cut -d' ' -f1)
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)
# These addresses exist only inside the network namespace.
node_ip=10.244.0.1 pod_cidr=10.244.0.0/24 api_ip=10.96.0.1 service_cidr=10.96.0.0/24
export PATH=$tools/bin:$PATH KUBECONFIG=$dir/kubeconfig

install_missing() {
  # Later releases drop cgroup v1 and containerd 1.x.
  [[ -x $tools/bin/kubelet ]] || micromamba create -q -y -p "$tools" -c conda-forge \
    kubernetes-{server,node,client}=1.34 etcd
}

wait_for() {
  local deadline=$((SECONDS + 240))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || { echo "timed out: $*; logs are in $dir" >&2; return 1; }
    sleep 0.3
  done
}

kube() { ip netns exec "$netns" kubectl --cache-dir="$dir/cache" --request-timeout=5s "$@"; }
containers() { ctr --address "$dir/containerd.sock" --namespace k8s.io "$@"; }

# One throwaway certificate is the server and the administrator for every component.
write_certificates() {
  local new=(openssl req -x509 -newkey rsa:2048 -nodes -days 30)
  "${new[@]}" -subj /CN=test-ca -keyout ca.key -out ca.crt
  "${new[@]}" -subj /O=system:masters/CN=admin -keyout admin.key -out admin.crt \
    -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
    -addext extendedKeyUsage=serverAuth,clientAuth \
    -addext "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:$api_ip,DNS:kubernetes.default.svc"
}

write_configuration() {
  mkdir -p cni
  echo "nameserver 127.0.0.1" >resolv.conf
  cat >kubeconfig <<CONF
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $dir/ca.crt}}]
users: [{name: admin, user: {client-certificate: $dir/admin.crt, client-key: $dir/admin.key}}]
CONF
  cat >cni/bridge.conflist <<CONF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$pod_cidr", "routes": [{"dst": "$service_cidr"}]}}]}
CONF
  cat >containerd.toml <<CONF
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:test"
restrict_oom_score_adj = true # for hosts without CAP_SYS_RESOURCE
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
CONF
  cat >kubelet.yaml <<CONF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {x509: {clientCAFile: $dir/ca.crt}}
failSwapOn: false
resolvConf: ""
podLogsDir: $dir/pod-logs
volumePluginDir: $dir/volume-plugins
# A nearly full disk must not evict Pods or delete images that cannot be pulled again.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
CONF
}

# image NAME ROOTFS: import a directory as a one-layer image.
image() (
  work=$(mktemp -d "$dir/image.XXXX")
  trap 'rm -r "$work"' EXIT
  tar -C "$2" -cf "$work/layer.tar" .
  cat >"$work/config.json" <<CONF
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Cmd": ["sleep", "inf"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)"]}}
CONF
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"localhost/$1:test\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$work/manifest.json"
  tar -C "$work" -c manifest.json config.json layer.tar | containers images import - >&2
)

# Move into new children of our own cgroups, which the node will see as its roots.
join_cgroups() {
  local name parent
  for name in "${controllers[@]}"; do
    parent=/sys/fs/cgroup/$name$(sed -nE "s/^[0-9]+:(name=)?$name://p" /proc/self/cgroup)
    mkdir "$parent/$netns"
    echo "$parent/$netns" >>cgroups
    if [[ $name == cpuset ]]; then cp "$parent"/cpuset.{cpus,mems} "$parent/$netns"; fi
    echo $BASHPID >"$parent/$netns/cgroup.procs"
  done
}

# Process 1 of the node's namespaces: when it dies, so do all daemons, Pods and mounts.
node() {
  local name
  hostname node
  for name in /run /var/lib /var/log /sys/fs/cgroup; do mount -t tmpfs tmpfs $name; done
  for name in "${controllers[@]}"; do
    mkdir "/sys/fs/cgroup/$name"
    mount -t cgroup -o "${name/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$name"
  done
  # The kubelet writes these host-wide settings at start; give it private copies.
  for name in /proc/sys/{vm,kernel}; do mount --bind -o ro "$name" "$name"; done
  for name in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    cat "$name" >"/run/${name##*/}"
    mount --bind "/run/${name##*/}" "$name"
  done
  mount --bind resolv.conf /etc/resolv.conf
  mount --make-rshared /

  ip link set lo up
  ip link add cni0 up type bridge
  ip address add "$node_ip/24" dev cni0
  ip route add $service_cidr dev cni0

  start() { "$@" &>"$1.log" & }
  start etcd --data-dir=etcd --listen-client-urls=http://127.0.0.1:2379 \
    --advertise-client-urls=http://127.0.0.1:2379 --listen-peer-urls=http://127.0.0.1:2380 \
    --experimental-watch-progress-notify-interval=1s
  start containerd --config containerd.toml
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$node_ip \
    --tls-cert-file=admin.crt --tls-private-key-file=admin.key --client-ca-file=ca.crt \
    --authorization-mode=RBAC --service-cluster-ip-range=$service_cidr \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file=admin.crt --service-account-signing-key-file=admin.key \
    --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key \
    --kubelet-preferred-address-types=InternalIP

  # Busybox doubles as the pause image.
  wait_for containers version
  mkdir -p busybox/{bin,tmp}
  cp "$(type -P busybox)" busybox/bin
  busybox/bin/busybox --install busybox/bin
  image busybox busybox

  wait_for kubectl --cache-dir=cache get --raw /readyz
  local client=(--kubeconfig="$KUBECONFIG")
  start kube-scheduler "${client[@]}" --leader-elect=false --secure-port=0
  start kube-controller-manager "${client[@]}" --leader-elect=false --secure-port=0 \
    --root-ca-file=ca.crt --service-account-private-key-file=admin.key \
    --flex-volume-plugin-dir="$dir/volume-plugins"
  start kubelet "${client[@]}" --config=kubelet.yaml --root-dir="$dir/kubelet" --node-ip=$node_ip
  # The zeros leave the host's connection tracking settings alone.
  start kube-proxy "${client[@]}" --cluster-cidr=$pod_cidr --conntrack-max-per-core=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
  wait
}

node_ready() {
  kube wait --for=condition=Ready --timeout=0 node/node &&
    [[ -z $(kube get node/node -o 'jsonpath={.spec.taints}') ]] &&
    kube get serviceaccount/default configmap/kube-root-ca.crt
}

up() {
  [[ ! -e $dir/node.pid ]] || { echo "already up: $dir" >&2; exit 1; }
  [[ -d /sys/fs/cgroup/memory ]] || { echo "cgroup v1 is required" >&2; exit 1; }
  install_missing >&2
  mkdir -p "$dir" && cd "$dir"
  rm -rf etcd containerd kubelet busybox
  trap down EXIT
  write_certificates 2>openssl.log
  write_configuration
  ip netns add "$netns"
  (
    join_cgroups
    exec setsid ip netns exec "$netns" \
      unshare --mount --uts --ipc --cgroup --pid --mount-proc --kill-child "$self" node "$dir"
  ) </dev/null &>node.log &
  echo $! >node.pid
  disown
  wait_for node_ready
  trap - EXIT
  printf 'export KUBECONFIG=%q KUBE_NETNS=%q PATH=%q\n' "$KUBECONFIG" "$netns" "$PATH"
}

down() {
  local pid group
  if [[ -f $dir/node.pid ]]; then
    pid=$(<"$dir/node.pid")
    # DIR on the command line guards against pid reuse.
    if grep -qsaF "$dir" "/proc/$pid/cmdline"; then kill -KILL "$pid"; fi
  fi
  if [[ -f $dir/cgroups ]]; then
    while read -r group; do
      [[ ! -d $group ]] || wait_for find "$group" -type d -delete
    done <"$dir/cgroups"
  fi
  [[ ! -e /run/netns/$netns ]] || ip netns delete "$netns"
  rm -f "$dir"/{node.pid,cgroups}
}

case $1:$# in
  up:2 | down:2) "$1" ;;
  image:4) image "$3" "$4" ;;
  node:2) (($$ == 1)) || usage; node ;;
  *) usage ;;
esac
