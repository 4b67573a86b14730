-- What `explore` prints of the portfolio $1: its tasks, with scores as their users know them.
WITH spent AS (
    SELECT task, sum(calls) AS calls, sum(usd) AS usd FROM spending GROUP BY task
), found AS (
    SELECT task, last_value(score ORDER BY held, score) AS score, bool_or(held) AS held
    FROM results WHERE portfolio = $1 AND status <> 'invalidated' GROUP BY task
), tried AS (
    SELECT task, max(score) AS score FROM choices WHERE portfolio = $1 GROUP BY task
)
SELECT opportunities.task,
    CASE WHEN status IN ('aside', 'locked') THEN status WHEN held THEN 'validated' WHEN NOT held THEN 'tentative'
        WHEN origin = 'proposed' THEN 'hypothesis' ELSE 'open' END AS status,
    coalesce(found.score, tried.score) * CASE WHEN minimize THEN -1 ELSE 1 END + 0 AS best,
    goal, laps, coalesce(calls, 0) AS calls, round(usd, 4) AS usd, depth, origin
FROM opportunities
LEFT JOIN spent ON spent.task = opportunities.task
LEFT JOIN found ON found.task = opportunities.task
LEFT JOIN tried ON tried.task = opportunities.task
WHERE portfolio = $1 AND status <> 'withdrawn'
ORDER BY depth, length(opportunities.task), opportunities.task
