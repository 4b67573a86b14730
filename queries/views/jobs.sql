-- An evaluation that was sent to a cluster, as it last stood. One that is tried again has a row for each try.
--
-- name: What its launcher and its file in `results/` call it.
-- executor: `slurm` or `command`.
-- id: Slurm's job id, or the launcher's `HOST:PID`.
-- status: `ordered`, `submitted`, `done`, `lost` or `cancelled`.
-- node: The node that it scores. NULL if it only checks the task.
-- host: The machine that gave its result.
-- seconds: How long the evaluation itself took, without the queue.
-- error: Why it gave no result.
-- ordered: When it was ordered.
SELECT DISTINCT ON (task, name) task, lap, name,
    json_get_str(attrs, 'executor') AS executor,
    json_get_str(attrs, 'id') AS id,
    status, world, node, blob,
    json_get_str(attrs, 'host') AS host,
    seconds,
    json_get_str(attrs, 'error') AS error,
    ordered, time
FROM (
    SELECT *, min(time) OVER (PARTITION BY task, name) AS ordered
    FROM (SELECT *, arrow_cast(json_get_str(attrs, 'name'), 'Utf8') AS name FROM events WHERE kind = 'job')
)
ORDER BY task, name, "commit" DESC, seq DESC
