#!/bin/bash
# Runs jobs as an ordinary user on a real Slurm cluster, which it starts and stops. Needs root and Debian.
# Usage: slurm.sh [FOLDER_OF_BUILT_EXAMPLES]
set -euo pipefail
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tests/deploy/slurm-cluster.sh
. "$root/tests/deploy/slurm-cluster.sh"

show_logs() { tail -n 8 "$dir"/*.log && show_driver; }
output() { cat "$dir/home/output"; }
events() { cat "$dir"/home/events/*; }

# as_user [NAME=VALUE...] COMMAND...: runs it on the login node, in a folder that n2 lacks.
as_user() {
  rm -rf "$dir"/home/{output,events}
  on n1 setpriv --reuid=nobody --regid=nogroup --clear-groups env --chdir="$dir/home/work" --ignore-environment \
    PATH=/usr/bin:/bin SLURM_CONF="$SLURM_CONF" TMPDIR="$dir/tmp" FIRESTEEL_MASTER=slurm FIRESTEEL_UI=off \
    FIRESTEEL_EVENT_LOG="$dir/home/events" "$@"
}

# submit COMMAND [OPTION...]: prints the job's id.
submit() { as_user sbatch --parsable --nodes=2 --ntasks=3 --output="$dir/home/output" --wrap="$1" "${@:2}"; }

# process_on NODE ROLE
process_on() {
  local pid
  for pid in $(ip netns pids "$namespace-$1"); do
    if [[ $(tr '\0' '\n' <"/proc/$pid/cmdline" | sed -n 2p) == "--firesteel-$2" ]]; then
      echo "$pid"
    fi
  done
}

only_daemons_run() { [[ $(processes | sort) == "$daemons" ]]; }

expect_nothing_left() {
  wait_for prints_nothing on n1 squeue -h
  wait_for only_daemons_run
  local files
  files=$(find "$dir/disks" -mindepth 2)
  [[ -z $files ]] || fail "files are left: $files"
}

copy_programs "$dir/home/work" "${1-}"
write_words "$dir/words"
start_cluster
daemons=$(processes | sort)

check "word_count under sbatch, while another step holds every CPU"
submit "srun sleep inf 2>/dev/null & until squeue -hs -o %j | grep -q sleep; do sleep 0.2; done
        ./word_count $dir/words" --wait --mem=1G >/dev/null
output | grep -v ^slurmstepd | diff - "$dir/counts"
[[ $(events | busy_executors) == "1 2" ]] || fail "an executor did no work"
mentions "$(events)" '"host":"n1","slots":2' '"host":"n2","slots":1'
expect_nothing_left

check "pagerank under salloc, with the driver outside the job"
# shellcheck disable=SC2086
as_user TMPDIR="$dir/disks/n1" salloc --quiet --nodes=2 --ntasks=2 --mem-per-cpu=300M ./suite $PAGERANK 1 >"$dir/printed"
mv "$dir/printed" "$dir/home/output"
expect_right_pageranks
expect_nothing_left

check "pagerank survives a killed executor, and then a killed step"
job=$(submit "./suite $PAGERANK 100000")
wait_for has_worked 1
wait_for has_worked 2
kill -KILL "$(process_on n2 executor)"
expect_loss 2 "killed (SIGKILL)"
wait_for has_worked 3
expect_more_pageranks
on n1 scancel --signal=KILL "$(on n1 squeue -hs -o '%i %j' | sed -n 's/ firesteel-3$//p')"
expect_loss 3 "its step ended"
wait_for has_event executor_added '"id":4'
expect_more_pageranks

check "the secret is on no command line and in no file"
ticket=/proc/$(process_on n2 supervisor)/environ
secret=$(secret_of_ticket <"$ticket")
environment=/proc/$(process_on n2 executor)/environ
[[ -r $environment ]] || fail "n2 has no executor"
mapfile -t command_lines < <(processes | sed 's|.*|/proc/&/cmdline|')
# Finding it in the ticket shows that the search works.
found=$(grep -rlsF -f <(echo "$secret") "$ticket" "$environment" "${command_lines[@]}" "$dir" || true)
[[ $found == "$ticket" ]] || fail "the secret is in: $found"

check "scancel leaves nothing behind"
[[ -n $(ls "$dir/disks/n1") && -n $(ls "$dir/disks/n2") ]] || fail "scratch files are not on the nodes' own disks"
# As many files as a large job has, so that removing them takes a while.
for folder in "$dir"/disks/n?/firesteel-scratch-*; do (cd "$folder" && seq 30000 | xargs touch); done
on n1 scancel "$job"
expect_nothing_left

check "mistakes are named"
mentions "$(as_user ./word_count "$dir/words" 2>&1)" "inside an sbatch or salloc allocation"
submit "srun --nodes=1 --ntasks=2 ./word_count $dir/words" --wait >/dev/null 2>&1 && fail "two drivers ran"
mentions "$(output)" "Run it without srun"
submit "FIRESTEEL_LISTEN=127.0.0.2 FIRESTEEL_LOCAL_DIRS=/proc/none ./word_count $dir/words" --wait >/dev/null &&
  fail "a job ran with no executor"
mentions "$(output)" "Error" "could not start on n1" /proc/none "could not start on n2" "cannot reach the driver at 127.0.0.2"
expect_nothing_left

check "pagerank survives the loss of a node"
submit "FIRESTEEL_HEARTBEAT_TIMEOUT=10s ./suite $PAGERANK 100000" --no-kill >/dev/null
wait_for has_worked 2
on n2 ip link set wire down
on n1 scontrol update nodename=n2 state=down reason=test
expect_loss 2
expect_more_pageranks

check "all passed"
