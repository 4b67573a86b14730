-- A revision of the agent's model, made after `lap`, and its trial against its parent.
--
-- model: `model-` and its number, from 0.
-- parent: The revision that it was trained from.
-- role: `start`, `learnt` or `distilled`.
-- name: What a server calls it.
-- examples: The rows of its dataset.
-- deployed: Whether laps went on to use it. NULL while it is on trial.
-- reason: Why, in words.
-- trials: How many attempts it made in its trial.
-- success: The share of them that the score filter would keep.
-- parent_success: That of its parent, on the same seeds.
-- score: The mean score of those that have one.
-- parent_score: That of its parent.
-- seconds: The mean time that it took to make one, without the evaluation.
-- parent_seconds: That of its parent.
-- wins: The seeds on which it scored higher than its parent. A failure loses to any score.
-- losses: Those on which it scored lower.
-- p_value: The chance of so few wins if it is as good as its parent. Below 0.05 it is not deployed.
-- training_seconds: How long it took to train and store.
-- usd: What its training cost.
-- note: What its trainer said of it.
-- metrics: JSON with its trainer's further results.
-- source: The setting that made it, with its value.
-- query: The SQL that chose its examples.
-- filter: `score`, `judge` or `none`.
-- blob: The hash of the list of its files.
-- bytes: Their size.
WITH tried AS (
    SELECT task, model,
        count(*) FILTER (WHERE arm = 'new') AS trials,
        avg(CAST(success AS DOUBLE)) FILTER (WHERE arm = 'new') AS success,
        avg(CAST(success AS DOUBLE)) FILTER (WHERE arm = 'old') AS parent_success,
        avg(score) FILTER (WHERE arm = 'new') AS score,
        avg(score) FILTER (WHERE arm = 'old') AS parent_score,
        avg(seconds) FILTER (WHERE arm = 'new') AS seconds,
        avg(seconds) FILTER (WHERE arm = 'old') AS parent_seconds
    FROM trials GROUP BY task, model
), made AS (
    -- Each is there once. DISTINCT ON keeps DataFusion from moving a query's own json_get() in here, where it fails.
    SELECT DISTINCT ON (task, model) task, model, lap, seconds, usd, blob, version, "commit", time,
        json_get_str(attrs, 'parent_model') AS parent,
        json_get_str(attrs, 'role') AS role,
        json_get_str(attrs, 'name') AS name,
        json_get_int(attrs, 'dataset', 'examples') AS examples,
        json_get_str(attrs, 'note') AS note,
        json_get_json(attrs, 'metrics') AS metrics,
        json_get_str(attrs, 'source') AS source,
        json_get_str(attrs, 'dataset', 'query') AS query,
        json_get_str(attrs, 'dataset', 'filter') AS filter,
        json_get_int(attrs, 'bytes') AS bytes
    FROM events WHERE kind = 'model'
)
SELECT made.task, made.model, made.parent, made.role, made.lap, made.name, made.examples,
    made.role = 'start' OR lessons.deployed AS deployed,
    lessons.reason,
    coalesce(tried.trials, 0) AS trials,
    tried.success, tried.parent_success, tried.score, tried.parent_score, tried.seconds, tried.parent_seconds,
    lessons.wins, lessons.losses, lessons.p_value,
    made.seconds AS training_seconds,
    made.usd, made.note, made.metrics, made.source, made.query, made.filter, made.blob, made.bytes,
    made.version, made."commit", made.time
FROM made
LEFT JOIN lessons ON (lessons.task = made.task AND lessons.model = made.model)
LEFT JOIN tried ON (tried.task = made.task AND tried.model = made.model)
