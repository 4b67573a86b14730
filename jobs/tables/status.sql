-- What `status` prints of one task. $2 to $4 are its finished laps, its policy and its next stage.
SELECT task, CAST($2 AS BIGINT) AS laps, worlds, attempts, calls, usd,
    CASE WHEN minimize THEN -best ELSE best END AS best,
    nullif($3, '') AS policy, $4 AS next_stage
FROM tasks,
    (SELECT count(*) AS worlds, coalesce(sum(probes), 0) AS attempts, max(best) AS best FROM worlds WHERE task = $1),
    (SELECT count(*) AS calls, coalesce(sum(usd), 0) AS usd FROM calls WHERE task = $1)
WHERE task = $1
