# shellcheck shell=bash disable=SC2154
# Slurm with two nodes, each in a network namespace of its own, joined by one link and with no route out.
#
# n1 is also the controller and the login node. n2 is smaller, cannot see $dir/home, and has its TMPDIR mounted noexec.
# From outside, each node's TMPDIR is $dir/disks/NODE, and its /var/tmp is $dir/disks/NODE-var.

export SLURM_CONF=$dir/slurm.conf
namespace=${dir##*/}

# on NODE COMMAND...
on() { nsenter --net="/run/netns/$namespace-$1" "${@:2}"; }
processes() { ip netns pids "$namespace-n1" && ip netns pids "$namespace-n2"; }

# start NAME NODE COMMAND...
start() { on "$2" setsid --fork "${@:3}" </dev/null &>"$dir/$1.log"; }

# shellcheck disable=SC2016
start_node() {
  start "$1" "$1" unshare --mount bash -ec '
    mount --bind "$1/disks/$2" "$1/tmp"
    mount --bind "$1/disks/$2-var" /var/tmp
    if [[ $2 == n2 ]]; then
      mount -o remount,bind,noexec "$1/tmp"
      mount -t tmpfs tmpfs "$1/home"
    fi
    exec slurmd -D -N "$2"' - "$dir" "$1"
}

nodes_are_idle() { [[ $(on n1 sinfo -h -N -o %t) == $'idle\nidle' ]]; }

start_cluster() {
  local node
  install_packages munge slurmctld slurmd slurm-client iproute2
  mkdir -p "$dir"/{state,spool/n1,spool/n2,run,tmp}
  install -d -m 1777 "$dir"/{home,disks/n{1,2}{,-var}}
  for node in n1 n2; do ip netns add "$namespace-$node"; done
  on n1 ip link add wire type veth peer name wire netns "$namespace-n2"
  for node in n1 n2; do
    on $node ip address add "10.77.0.${node#n}/24" dev wire
    on $node ip link set wire up
    on $node ip link set lo up
  done

  (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
  cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(10.77.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld.pid
SlurmdPidFile=$dir/run/%n.pid
# With no cgroups, memory is scheduled but not enforced.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=$(type -P true)
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=512
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=n1 NodeAddr=10.77.0.1 CPUs=2 RealMemory=4096
NodeName=n2 NodeAddr=10.77.0.2 CPUs=1 RealMemory=4096
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
  start munged n1 munged --foreground --socket="$dir/munge.sock" --key-file="$dir/munge.key" \
    --pid-file="$dir/run/munged.pid" --seed-file="$dir/munge.seed"
  wait_for munge --no-input --socket="$dir/munge.sock"
  start slurmctld n1 slurmctld -D -c
  start_node n1
  start_node n2
  wait_for nodes_are_idle
}

stop_cluster() {
  processes 2>/dev/null | xargs -r kill -KILL
  ip netns delete "$namespace-n1"
  ip netns delete "$namespace-n2"
}
