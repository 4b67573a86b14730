-- What `dream` prints: the candidates that got furthest in the latest race.
SELECT policy, CASE WHEN minimize THEN -value ELSE value END AS mean_best, worlds, params
FROM dreams JOIN tasks ON tasks.task = dreams.task
WHERE dreams.task = $1 AND value IS NOT NULL AND "commit" = (SELECT max("commit") FROM dreams WHERE task = $1)
ORDER BY worlds DESC, value DESC, policy
LIMIT 5
