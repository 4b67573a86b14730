-- An attempt, or a root.
--
-- round: The round that made it. 0 for a lap's root, and NULL for an import.
-- status: `ok`, `failed`, or `none` for a root that was never scored.
-- error: What went wrong.
-- feedback: What the evaluator said for the next prompt.
-- metrics: JSON with the evaluator's further results.
-- private: JSON with the results that no prompt shows.
-- note: What the agent said of its change.
-- usd: What its calls cost.
-- seconds: How long its calls and evaluations took.
-- name: An imported node's own id.
-- origin_world: For a root that is an earlier best, that node's world.
-- origin_node: For such a root, that node's number.
-- model: The revision that made it, or who was called if the task does not learn.
-- operator: The [operator](operators.md) that made it. NULL for a root or an import.
-- second_task: For `combine` and `transfer`, the task of its second parent.
-- second_world: That parent's world.
-- second_node: That parent's number.
SELECT task, world, node, parent, depth, round, status, score, fail_class,
    json_get_str(attrs, 'error') AS error,
    json_get_str(attrs, 'feedback') AS feedback,
    json_get_json(attrs, 'metrics') AS metrics,
    json_get_json(attrs, 'private') AS private,
    json_get_str(attrs, 'note') AS note,
    usd, seconds, lap, version, blob,
    json_get_str(attrs, 'name') AS name,
    "commit", time, seq,
    json_get_str(attrs, 'origin', 0) AS origin_world,
    json_get_int(attrs, 'origin', 1) AS origin_node,
    model,
    CASE WHEN node > 0 AND lap IS NOT NULL THEN coalesce(arrow_cast(json_get_str(attrs, 'operator'), 'Utf8'), 'vary') END AS operator,
    CASE WHEN json_contains(attrs, 'second') THEN coalesce(arrow_cast(json_get_str(attrs, 'second', 'task'), 'Utf8'), task) END AS second_task,
    json_get_str(attrs, 'second', 'world') AS second_world,
    json_get_int(attrs, 'second', 'node') AS second_node
FROM events
WHERE kind = 'node'
