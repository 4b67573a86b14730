-- The revisions of the model of the task $1, in order. `source` and `query` are settings, and must stay out of this list.
WITH taught AS (
    SELECT model, count(DISTINCT world) AS worlds FROM examples WHERE task = $1 GROUP BY model
)
SELECT models.model, parent, role, lap, version, left(name, 200) AS name, examples, worlds, "filter", deployed, reason,
    trials, success, parent_success, score, parent_score, seconds, parent_seconds, wins, losses, p_value,
    training_seconds, usd, bytes, left(note, 2000) AS note, left(metrics, 4000) AS metrics
FROM models LEFT JOIN taught ON taught.model = models.model
WHERE task = $1
ORDER BY "commit"
