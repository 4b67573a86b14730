-- A result was entered or tried, or its status changed. `results` has the latest row of each.
--
-- portfolio: The name of the folder that `explore` was given.
-- result: Its number, from 1.
-- step: The choice that brought it.
-- status: `tentative`, `validated`, `revised` or `invalidated`.
-- held: Whether it is its task's entry in the repertoire.
-- score: The mean of its latest trial, or before that its attempt's score. Higher is better. NULL while it is awaited.
-- standard_error: That of the mean.
-- evaluations: Those of the trial.
-- reason: Why it has this status.
-- due: When it is next tried.
SELECT rtrim(task, '/') AS portfolio,
    json_get_int(attrs, 'result') AS result,
    json_get_str(attrs, 'subject') AS task, world, node,
    json_get_str(attrs, 'program') AS blob,
    json_get_int(attrs, 'step') AS step,
    status,
    json_get_bool(attrs, 'held') AS held,
    score,
    json_get_float(attrs, 'standard_error') AS standard_error,
    json_get_int(attrs, 'evaluations') AS evaluations,
    json_get_str(attrs, 'reason') AS reason,
    arrow_cast(CAST(json_get_float(attrs, 'due') * 1e6 AS BIGINT), 'Timestamp(Microsecond, Some("UTC"))') AS due,
    "commit", seq, time
FROM events
WHERE kind = 'finding'
