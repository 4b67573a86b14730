-- A validated result leads to a task: an edge of the portfolio's graph.
--
-- portfolio: The name of the folder that `explore` was given.
-- task: The result's task.
-- result: Its number.
-- unlocked: The task that it leads to.
-- how: That task `requires` it, or was `announced` by its evaluator or `proposed` as its variant.
-- first: Whether that task first came within reach with this.
WITH edges AS (
    SELECT rtrim(task, '/') AS owner, json_get_int(attrs, 'result') AS number,
        json_get_str(attrs, 'subject') AS unlocked, json_get_str(attrs, 'how') AS how, "commit", time
    FROM events WHERE kind = 'unlock'
), firsts AS (
    SELECT portfolio AS place, task AS reached, min("commit") AS since
    FROM reach WHERE status = 'reachable' GROUP BY portfolio, task
)
SELECT portfolio, task, result, unlocked,
    CASE how WHEN 'declared' THEN 'requires' ELSE how END AS how,
    coalesce(since = "commit", false) AS first,
    "commit", edges.time
FROM edges
JOIN results ON (portfolio = owner AND result = number)
LEFT JOIN firsts ON (place = owner AND reached = unlocked)
