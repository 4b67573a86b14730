-- What `run` prints.
SELECT lap, CASE WHEN minimize THEN -best ELSE best END AS best, calls, rounds, next_policy, reason
FROM laps JOIN tasks ON tasks.task = laps.task
WHERE laps.task = $1
ORDER BY lap
