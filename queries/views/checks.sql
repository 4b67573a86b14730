-- A fresh evaluation of a result.
--
-- portfolio: The name of the folder that `explore` was given.
-- result: Its number.
-- status: `ok`, `failed`, or `pending` if the evaluator had no outcome yet.
-- control: For a task with no goal, what the seed scored beside it.
-- error: What went wrong.
SELECT rtrim(task, '/') AS portfolio,
    json_get_int(attrs, 'result') AS result,
    json_get_str(attrs, 'subject') AS task,
    CASE WHEN score IS NOT NULL THEN 'ok' WHEN json_contains(attrs, 'due') THEN 'pending' ELSE 'failed' END AS status,
    score,
    json_get_float(attrs, 'control') AS control,
    json_get_str(attrs, 'error') AS error,
    "commit", time
FROM events
WHERE kind = 'check'
