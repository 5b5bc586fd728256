#!/bin/bash
# Checks that each example prints the same on a local cluster as on local threads.
# Usage: examples.sh FOLDER_OF_BUILT_EXAMPLES [NAME...]
set -euo pipefail
built=$(realpath "$1")
shift
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf 'city,sales\nOslo,3\nLima,4\nOslo,5\n' >"$scratch/sales.csv"

run() {
  case $1 in
    csv_summary) "$built/$1" "$scratch/sales.csv" city sales ;;
    group_by_test) "$built/$1" 4 1000 100 4 ;;
    inverted_index) "$built/$1" examples/data/articles.jsonl "$scratch/$RANDOM" ferry ;;
    log_etl) "$built/$1" examples/data/requests.jsonl "$scratch/$RANDOM" ;;
    near_duplicates) "$built/$1" examples/data/articles.jsonl ;;
    sessions) "$built/$1" examples/data/clicks.csv ;;
    word_count) "$built/$1" docs/cluster.md ;;
    suite)
      for workload in wordcount group_by_test reduce_few reduce_many sort join pagerank kmeans tiny_jobs; do
        "$built/$1" "$workload" 0.005 1 docs/cluster.md 1 | sed 's/.*checksum//'
      done
      ;;
    *) "$built/$1" ;;
  esac
}

names=("$@")
[[ $# -gt 0 ]] || names=(examples/*.rs suite)
for name in "${names[@]}"; do
  name=$(basename "$name" .rs)
  FIRESTEEL_MASTER='local[2]' run "$name" >"$scratch/local"
  FIRESTEEL_MASTER='local-cluster[2,1]' run "$name" >"$scratch/cluster"
  diff "$scratch/local" "$scratch/cluster"
  echo "$name: the same $(wc -l <"$scratch/local") lines"
done
