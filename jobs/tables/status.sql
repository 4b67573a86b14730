-- What `status` prints, of the task $1 or else of all. $2 has a line of JSON for each: where it stands, and the
-- forecast of its next lap.
WITH states AS (
    SELECT json_get_str(state, 'task') AS task, state FROM (SELECT unnest(string_to_array($2, chr(10))) AS state)
), grown AS (
    SELECT task, count(*) AS worlds, sum(probes) AS attempts FROM worlds WHERE $1 = '' OR task = $1 GROUP BY task
), spent AS (
    SELECT task, sum(calls) AS calls, sum(usd) AS usd FROM spending WHERE $1 = '' OR task = $1 GROUP BY task
), found AS (
    SELECT task, version, max(score) AS best FROM bests WHERE $1 = '' OR task = $1 GROUP BY task, version
), deployed AS (
    SELECT task, last_value(model ORDER BY "commit") AS model FROM events
    WHERE ($1 = '' OR task = $1) AND kind IN ('model', 'lesson')
        AND (json_get_str(attrs, 'role') = 'start' OR json_get_bool(attrs, 'deployed'))
    GROUP BY task
)
SELECT tasks.task, json_get_int(state, 'laps') AS laps,
    coalesce(worlds, 0) AS worlds, coalesce(attempts, 0) AS attempts, coalesce(calls, 0) AS calls, round(usd, 4) AS usd,
    CASE WHEN minimize THEN -best ELSE best END AS best,
    json_get_str(state, 'policy') AS policy, json_get_str(state, 'stage') AS next_stage,
    json_get_float(state, 'forecast', 'gain') AS forecast_gain,
    CAST(round(json_get_float(state, 'forecast', 'probes')) AS BIGINT) AS forecast_calls,
    round(json_get_float(state, 'forecast', 'usd'), 4) AS forecast_usd,
    model, json_get_int(state, 'open') AS open_lap
FROM tasks
JOIN states ON states.task = tasks.task
LEFT JOIN grown ON grown.task = tasks.task
LEFT JOIN spent ON spent.task = tasks.task
LEFT JOIN found ON (found.task = tasks.task AND found.version = tasks.version)
LEFT JOIN deployed ON deployed.task = tasks.task
ORDER BY tasks.task
