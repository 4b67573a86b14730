-- An announced task or a proposed variant that was dropped.
--
-- portfolio: The name of the folder that `explore` was given.
-- task: The task that it came from.
-- how: `announced` or `proposed`.
-- reason: Why it was dropped.
SELECT rtrim(task, '/') AS portfolio,
    json_get_str(attrs, 'subject') AS task,
    json_get_str(attrs, 'how') AS how,
    json_get_str(attrs, 'reason') AS reason,
    "commit", time
FROM events
WHERE kind = 'refusal'
