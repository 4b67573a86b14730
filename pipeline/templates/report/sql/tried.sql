-- The first few successes and failures of each revision of the task $1 in its own trial.
SELECT model, node, success, failure, blob
FROM (
    SELECT model, node, success, left(json_get_str(metrics, 'failure'), 40) AS failure, blob,
        row_number() OVER (PARTITION BY model, success ORDER BY node) AS turn
    FROM trials
    WHERE task = $1 AND arm = 'new' AND status = 'ok' AND blob IS NOT NULL
) AS numbered
WHERE turn <= 10
ORDER BY model, node
