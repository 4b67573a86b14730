-- An attempt that tested a revision. It is in no world, so no policy, dream or dataset sees it.
--
-- model: The revision that was on trial.
-- arm: `new` if that revision made it, or `old` if its parent did.
-- world: What its calls have as their `world`.
-- node: The number of its pair, from 1. Both attempts of a pair have the same seed.
-- status: `ok` or `failed`.
-- success: Whether the score filter would keep it.
-- error: What went wrong.
-- metrics: JSON with the evaluator's further results.
-- private: JSON with the results that no prompt shows.
-- seconds: How long the agent took, without the evaluation.
SELECT task, lap, model,
    json_get_str(attrs, 'arm') AS arm,
    world, node, status, score,
    json_get_bool(attrs, 'success') AS success,
    fail_class,
    json_get_str(attrs, 'error') AS error,
    json_get_json(attrs, 'metrics') AS metrics,
    json_get_json(attrs, 'private') AS private,
    seconds, blob, version, time
FROM events
WHERE kind = 'trial'
