#!/usr/bin/env bash
# What the built-in optimisers reach, and in how much CPU time, with `dreamlog` on the PATH.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export DREAMLOG_STORE=$work/store
TIMEFORMAT='%U %S'

# Runs fixed laps in a new store, and prints their CPU seconds and attempts.
laps() {
  rm -rf "$DREAMLOG_STORE"
  { time dreamlog run --fixed --threads 1 "$@" >/dev/null 2>&1; } 2>&1 | awk '{ printf "%.1f s, ", $1 + $2 }'
  row "SELECT count(*) || ' attempts, best ' || abs(max(score)) FROM nodes WHERE node > 0"
}

row() {
  dreamlog sql --format csv "$1" | tail -n +2 | tr -d '"'
}

to_a_target() {
  echo "$1 to $2, seeds 1 to $3:"
  for seed in $(seq "$3"); do
    laps --task "$1" --laps 1000 --seed "$seed" --set "limits.target=$2" "${@:4}"
  done | sort -n
}

to_a_target circle-packing 2.635983 10
to_a_target sum-difference 1.12 10
to_a_target autocorrelation 1.4563 8 --set deploy.start=best

echo "longer runs:"
laps --task sum-difference --laps 30 --seed 1 --set deploy.start=best
laps --task autocorrelation --laps 20 --seed 1 --set deploy.start=best

echo 'SELECT node FROM frontier WHERE depth > 0 OR children < 48' >"$work/chains.sql"
for task in circle-packing sum-difference autocorrelation; do
  echo "$task, 48 chains of 30:"
  laps --task $task --laps 1 --policy "$work/chains.sql" --set deploy.workers=48 --set deploy.budget=1440
  row "SELECT depth, round(abs(avg(score)), 4) FROM nodes WHERE depth IN (1, 3, 10, 30) GROUP BY 1 ORDER BY 1"
done
