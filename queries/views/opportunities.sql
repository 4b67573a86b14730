-- A task of a portfolio, as it stands.
--
-- portfolio: The name of the folder that `explore` was given.
-- origin: `declared`; `announced` by an evaluator; or `proposed` by a model.
-- home: The declared task whose folder it runs in.
-- category: Its `task.category`.
-- source: Its `task.source`.
-- boundary: Its `task.boundary`.
-- salience: Its `task.salience`.
-- goal: Its `task.goal`, as its users know it.
-- minimize: Whether its users know its scores negated, with lower as better.
-- requires: Its `task.requires`, as JSON.
-- data: Its `task.data`, as JSON.
-- status: `reachable`, `locked`, `aside` or `withdrawn`.
-- reason: Why it is out of reach.
-- depth: The longest chain of results that leads to it: 0 if it needs none.
-- laps: The laps that it has finished in the portfolio.
WITH opened AS (
    SELECT DISTINCT ON (portfolio, subject) portfolio, subject, attrs
    FROM (
        SELECT rtrim(task, '/') AS portfolio, json_get_str(attrs, 'subject') AS subject, attrs, "commit", seq
        FROM events WHERE kind = 'opening'
    )
    ORDER BY portfolio, subject, "commit" DESC, seq DESC
), latest AS (
    SELECT DISTINCT ON (portfolio, task) portfolio, task, status, reason, depth
    FROM reach ORDER BY portfolio, task, "commit" DESC, seq DESC
), worked AS (
    SELECT portfolio, task, count(*) AS laps FROM choices WHERE status = 'finished' GROUP BY portfolio, task
)
SELECT opened.portfolio, subject AS task,
    json_get_str(attrs, 'origin') AS origin,
    json_get_str(attrs, 'home') AS home,
    json_get_str(attrs, 'category') AS category,
    json_get_str(attrs, 'source') AS source,
    json_get_str(attrs, 'boundary') AS boundary,
    json_get_float(attrs, 'salience') AS salience,
    json_get_float(attrs, 'goal') AS goal,
    json_get_bool(attrs, 'minimize') AS minimize,
    json_get_json(attrs, 'requires') AS requires,
    json_get_json(attrs, 'data') AS data,
    coalesce(status, 'locked') AS status, reason, depth, coalesce(laps, 0) AS laps
FROM opened
LEFT JOIN latest ON (latest.portfolio = opened.portfolio AND latest.task = subject)
LEFT JOIN worked ON (worked.portfolio = opened.portfolio AND worked.task = subject)
