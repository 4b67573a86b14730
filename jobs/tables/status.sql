-- What `status` prints of one task. $2 to $4 are its finished laps, its policy and its next stage.
SELECT task, CAST($2 AS BIGINT) AS laps, worlds, attempts, calls, round(usd, 4) AS usd,
    CASE WHEN minimize THEN -best ELSE best END AS best,
    nullif($3, '') AS policy, $4 AS next_stage
FROM tasks,
    (SELECT count(*) AS worlds, coalesce(sum(probes), 0) AS attempts FROM worlds WHERE task = $1),
    (SELECT count(*) AS calls, sum(usd) AS usd FROM calls WHERE task = $1),
    (SELECT max(score) AS best FROM bests WHERE task = $1 AND version = (SELECT version FROM tasks WHERE task = $1))
WHERE task = $1
