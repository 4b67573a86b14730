-- What `run` prints.
SELECT lap, CASE WHEN minimize THEN -confirmed ELSE confirmed END AS best,
    CASE WHEN minimize THEN -forecast ELSE forecast END AS forecast, calls, round(usd, 4) AS usd, rounds,
    next_policy, reason, laps.version
FROM laps JOIN tasks ON tasks.task = laps.task
WHERE laps.task = $1
ORDER BY lap
