#!/usr/bin/env bash
# Has SmolVLM-256M-Instruct judge two laps of a task's rollouts, and prints its agreement with the true score.
# Usage: judge.sh [TASK] [SETTING…]. $PYTHON has PyTorch, Transformers and Pillow. $DREAMLOG_STORE keeps the store.
set -euo pipefail
task=${1:-cup-pushing}
work=$(mktemp -d)
export DREAMLOG_STORE=${DREAMLOG_STORE:-$work/store}

"${PYTHON:-python3}" "$(dirname "$0")/serve_smolvlm.py" "$work/port" 2>"$work/server.log" &
server=$!
trap 'kill "$server" 2>/dev/null; rm -rf "$work"' EXIT
until [[ -s $work/port ]]; do
  kill -0 "$server" 2>/dev/null || { cat "$work/server.log" >&2 && exit 1; }
  sleep 1
done

settings=(
  judge.model=SmolVLM-256M-Instruct "judge.base_url=http://127.0.0.1:$(<"$work/port")/v1" judge.always=true
  'judge.show=["instruction.txt", "outcome.png"]'
  # The model learns by the true score, so that the second lap has more successes whatever the judge says.
  learn.filter=score learn.trials=0 learn.distil= "${@:2}"
)
dreamlog run --task "$task" --laps 2 --seed 1 "${settings[@]/#/--set=}" >&2
dreamlog sql "SELECT model, verdicts, undecided, agreement, greatest(base_rate, 1 - base_rate) AS one_answer,
  true_yes, false_yes, false_no, true_no FROM agreement"
