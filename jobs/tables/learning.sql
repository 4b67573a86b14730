-- What `run` prints of a task that learns: each lap's attempts, and the revisions that followed it.
WITH made AS (
    SELECT world, avg(score) AS score FROM nodes WHERE task = $1 AND node > 0 GROUP BY world
)
SELECT laps.lap, laps.model, probes AS attempts,
    round(made.score * CASE WHEN minimize THEN -1 ELSE 1 END, 4) + 0 AS mean_score,
    CASE WHEN minimize THEN -confirmed ELSE confirmed END AS best, calls, round(laps.usd, 4) AS usd,
    concat_ws(' ', lessons.model, lessons.reason) AS lesson
FROM laps
JOIN tasks ON tasks.task = laps.task
LEFT JOIN made ON made.world = laps.world
LEFT JOIN lessons ON (lessons.task = laps.task AND lessons.lap = laps.lap)
WHERE laps.task = $1
ORDER BY laps.lap, lessons."commit"
