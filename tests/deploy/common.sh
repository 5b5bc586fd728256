# shellcheck shell=bash
# What the deployment tests share. Each keeps everything in $dir, and defines `stop_cluster` and `show_logs`.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# A short path, since it holds sockets.
dir=$(mktemp -d /tmp/firesteel-XXXX)
chmod 755 "$dir"

# The suite's pagerank without its count of repeats, and the checksum that an independent engine gives for it.
# shellcheck disable=SC2034
PAGERANK='pagerank 0.005 1 none'
PAGERANK_CHECKSUM=6915692508646

finish() {
  local status=$?
  trap - EXIT
  set +e
  ((status == 0)) || show_logs >&2
  stop_cluster
  rm -rf "$dir"
  exit "$status"
}
trap finish EXIT

check() { echo "--> [${SECONDS}s] $*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Only a test that is failing waits for as long as this allows.
wait_for() {
  local deadline=$((SECONDS + 120))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*"
    sleep 0.5
  done
}

# Unlike a test for an empty string, this does not pass when the command fails.
prints_nothing() {
  local printed
  printed=$("$@") && [[ -z $printed ]]
}

# mentions TEXT PART...
mentions() {
  local part
  for part in "${@:2}"; do
    [[ $1 == *"$part"* ]] || fail "\`$part\` is missing from: $1"
  done
}

# Installs Debian packages without letting them start their daemons.
install_packages() (
  dpkg -s "$@" &>/dev/null && exit
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'rm "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy" && chmod +x "$policy"
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
)

# copy_programs TO [FROM]: with no FROM, it builds them.
copy_programs() {
  [[ -n ${2-} ]] || (cd "$root" && cargo build --all-features --example word_count --example suite)
  install -D -m 755 -t "$1" "${2:-${CARGO_TARGET_DIR:-$root/target}/debug/examples}"/{word_count,suite}
}

# Fills a folder with eight files, and writes what word_count must print for them to $dir/counts.
write_words() {
  local file
  mkdir -p "$1"
  for file in {1..8}; do
    awk -v seed="$file" 'BEGIN { srand(seed); for (i = 0; i < 20000; i++) print "w" int(rand() * rand() * 5000), "and" }' \
      >"$1/$file.txt"
  done
  cat "$1"/* | tr ' ' '\n' | sort | uniq -c | awk '{ print $1 "\t" $2 }' | LC_ALL=C sort -k1,1nr -k2,2 >"$dir/counts"
}

# The ids of the executors on which a task succeeded, from an event log on standard input.
busy_executors() {
  grep '"event":"task_ended"' | grep '"succeeded"' | grep -o '"executor":[0-9]*' | cut -d: -f2 | sort -nu | xargs
}

# Each test defines `output` and `events`, which print those of the latest driver.
has_event() { [[ $(events | grep "\"event\":\"$1\"") == *"$2"* ]]; }
show_driver() { output | tail && events | grep executor_lost; }
has_worked() { [[ " $(events | busy_executors) " == *" $1 "* ]]; }
answers() { output | grep -c checksum || true; }
has_answers() { (($(answers) >= $1)); }

# expect_loss EXECUTOR PART...
expect_loss() {
  wait_for has_event executor_lost "\"executor\":$1,"
  mentions "$(events | grep executor_lost | grep "\"executor\":$1,")" "${@:2}"
}

# Waits for the pagerank that is under way and one more, and checks every answer so far.
expect_more_pageranks() {
  wait_for has_answers $(($(answers) + 2))
  expect_right_pageranks
}

expect_right_pageranks() {
  local checksums
  checksums=$(output | sed -n 's/.*"checksum": \(.*\)}/\1/p' | sort -u)
  [[ $checksums == "$PAGERANK_CHECKSUM" ]] || fail "pagerank gave $checksums"
}

# The application's secret, from a ticket on standard input.
secret_of_ticket() { grep -aoE '"secret":"[0-9a-f]{64}"' | cut -d'"' -f4; }
