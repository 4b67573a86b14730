#!/usr/bin/env bash
# What a job costs: times one lap of a trivial task here and as jobs, with `dreamlog` on the PATH.
# Arguments are further executors, as in: executors.sh executor.kind=slurm
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
mkdir task
echo '{"x": 0.5}' >task/seed.json
echo '{"x": {"min": 0.0, "max": 1.0}}' >task/space.json
echo "echo '{\"score\": 1}'" >task/evaluate.sh
printf '%s\n' '[task]' 'seed = "seed.json"' 'evaluate = "sh evaluate.sh"' '[agent]' 'space = "space.json"' \
  '[deploy]' 'operators = "vary"' 'budget = 100' >task/dreamlog.toml

for executor in executor.kind=local executor.command=env "$@"; do
  TIMEFORMAT="$executor: %R s, of which CPU %U + %S s"
  time dreamlog run --task task --laps 1 --fixed --store "store-$executor" --set "$executor" >/dev/null 2>&1
done
