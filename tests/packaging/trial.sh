#!/bin/bash
# Tries Firesteel as a new user would, in new projects outside the checkout.
#
#   trial.sh            runs the README's program by a git URL, from `.crate` files, and on executors
#   trial.sh --times    prints the time of a clean release build, and of a debug rebuild after an edit
#   trial.sh --rebuild  prints the second of those alone
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
export LC_ALL=C
# A new user has no settings, and cargo's own profiles.
unset "${!FIRESTEEL_@}" "${!CARGO_PROFILE_@}" CARGO_INCREMENTAL

# Not the workspace's own folder, whose tests look there for its library and its command.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$checkout/target}")/packaging
export CARGO_TARGET_DIR
scratch=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

# Makes and enters a project whose `main.rs` is standard input. Its dependencies get the versions that CI tests.
new_project() {
  cargo new --quiet --vcs none "$scratch/$1"
  cd "$scratch/$1"
  cat >src/main.rs
  cp "$checkout/Cargo.lock" .
}

readme_program() {
  awk '/^```/ && inside { exit } inside; /^```rust/ { inside = 1 }' "$checkout/README.md"
}

# Runs the README's program, and compares what it saves with the counts that coreutils give.
count_words() {
  rm -rf books out log
  mkdir books
  tr -cs A-Za-z\\n ' ' <"$checkout/LICENSE-MIT" >books/mit.txt
  tr -cs A-Za-z\\n ' ' <"$checkout/LICENSE-APACHE" >books/apache.txt
  FIRESTEEL_EVENT_LOG=log cargo run --quiet >/dev/null
  # A CSV quotes a word that could be read as a number or a bool.
  diff <(cat out/counts/part-* | tr -d '"' | sort) \
    <(cat books/* | tr -s ' ' '\n' | grep . | sort | uniq -c | awk '{print $2 "," $1}' | sort)
}

# Starts the installed command in the background, and waits until its log has the text.
serve() {
  local log=$scratch/$2.log
  "$scratch/bin/firesteel" "${@:2}" 2>"$log" &
  servers+=($!)
  timeout 60 grep -qF "$1" <(tail -f -n +1 --pid $! "$log" 2>/dev/null) || { cat "$log" && false; }
}

by_git() {
  local repository=$CARGO_TARGET_DIR/repository
  rm -rf "$repository"
  git init --quiet --initial-branch main "$repository"
  git -C "$repository" --work-tree "$checkout" add --all
  git -C "$repository" -c user.name=trial -c user.email=trial@localhost commit --quiet --no-gpg-sign --message trial

  new_project by_git < <(readme_program)
  cargo add --quiet firesteel --git "file://$repository"
  count_words
  echo "[${SECONDS}s] by git: right on threads"

  cargo add --quiet firesteel --features cluster
  FIRESTEEL_MASTER='local-cluster[2,1]' count_words
  grep -qF '["master","local-cluster[2,1]"]' log/*
  echo "[${SECONDS}s] by git: right on executor processes"
}

from_packages() {
  local crates=$scratch/crates package name
  rm -rf "$CARGO_TARGET_DIR/package"
  cargo package --quiet --manifest-path "$checkout/Cargo.toml" --workspace --allow-dirty --no-verify
  mkdir "$crates" "$scratch/.cargo"
  # The patches stand in for a registry, in every project under the scratch folder.
  echo '[patch.crates-io]' >"$scratch/.cargo/config.toml"
  for package in "$CARGO_TARGET_DIR"/package/*.crate; do
    name=$(basename "${package%-[0-9]*}")
    mkdir "$crates/$name"
    tar -xmf "$package" -C "$crates/$name" --strip-components 1
    (cd "$crates/$name" && grep -q . README.md && grep -q MIT LICENSE-MIT && grep -q Apache LICENSE-APACHE)
    echo "$name = { path = '$crates/$name' }" >>"$scratch/.cargo/config.toml"
  done

  new_project from_packages < <(readme_program)
  echo 'firesteel = "*"' >>Cargo.toml
  count_words
  echo "[${SECONDS}s] from .crate files: right on threads"

  cargo install --quiet --debug --path "$crates/firesteel-cli" --root "$scratch"
}

on_the_installed_command() {
  local command
  for command in master agent history; do
    grep -qE "^ +$command +[A-Z]" <("$scratch/bin/firesteel" --help)
    grep -qF "Usage: firesteel $command" <("$scratch/bin/firesteel" "$command" --help)
  done

  export FIRESTEEL_SECRET_FILE=$scratch/secret FIRESTEEL_UI=off
  serve firesteel:// master --listen 127.0.0.1:0
  FIRESTEEL_MASTER=$(grep -om1 'firesteel://[0-9.:]*' "$scratch/master.log")
  serve offering agent --master "$FIRESTEEL_MASTER" --host anvil --local-dirs "$scratch/agent"
  rm -r "$scratch/.cargo"
  cd "$scratch/by_git"
  FIRESTEEL_MASTER=$FIRESTEEL_MASTER count_words
  grep -qF '"host":"anvil"' log/*
  echo "[${SECONDS}s] cargo install: right on its master and agent"
}

time_clean_build() {
  new_project clean < <(readme_program)
  cargo add --quiet firesteel --path "$checkout"
  cargo fetch --quiet
  TIMEFORMAT='clean release build: %1R s'
  time cargo build --quiet --release --target-dir "$scratch/target"
}

time_rebuilds() {
  local divisor
  new_project thirty_operations <"$checkout/tests/packaging/thirty_operations.rs"
  cargo add --quiet firesteel --path "$checkout"
  cargo add --quiet serde --features derive
  cargo run --quiet -- "$scratch/orders" >/dev/null
  TIMEFORMAT='debug rebuild of 30 operations after an edit to a closure: %1R s'
  for divisor in 3 4 5; do
    sed -i -E "s/order.id % [0-9]+ == 0/order.id % $divisor == 0/" src/main.rs
    time cargo build --quiet
  done
  TIMEFORMAT='debug rebuild after adding an operation at the top: %1R s'
  sed -i 's/^    let least = 5.0;/&\n    sc.range(0..1).map(|n| (n, n)).reduce_by_key(|a, b| a + b).count()?;/' src/main.rs
  time cargo build --quiet
}

case ${1:-} in
  '')
    export CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
    by_git
    from_packages
    on_the_installed_command
    ;;
  --times)
    time_clean_build
    time_rebuilds
    ;;
  --rebuild) time_rebuilds ;;
  *) echo "usage: $0 [--times | --rebuild]" >&2 && exit 2 ;;
esac
