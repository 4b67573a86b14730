-- A task was chosen for a lap.
--
-- portfolio: The name of the folder that `explore` was given.
-- step: The number of the choice, from 1.
-- explored: Whether it was drawn at random.
-- priority: The credit that it was expected to earn.
-- progress: A fading mean of its task's gains until then, which starts at 1.
-- novel: Whether its task's family had no validated result.
-- candidates: How many tasks it was chosen from.
-- known: The numbers of the results that it was given, as JSON.
-- status: How its lap ended: `finished`, `paused` at a limit, or `dropped` with its task. NULL until it has.
-- score: The best that it brought, late outcomes included. Higher is better.
-- attempts: How many its lap made.
-- credit: All that it has earned.
WITH harvests AS (
    SELECT task AS owner, json_get_int(attrs, 'step') AS harvested,
        last_value(status ORDER BY "commit", seq) FILTER (WHERE status <> 'late') AS ending,
        max(world) AS lap_world, max(score) AS best, max(json_get_int(attrs, 'calls')) AS attempts
    FROM events WHERE kind = 'harvest' GROUP BY 1, 2
), credits AS (
    SELECT task AS payer, json_get_int(attrs, 'step') AS paid, sum(json_get_float(attrs, 'reward')) AS credit
    FROM events WHERE kind = 'priority' GROUP BY 1, 2
), chosen AS (
    SELECT task AS chooser, json_get_int(attrs, 'step') AS step, attrs, "commit", time FROM events WHERE kind = 'choice'
)
SELECT rtrim(chooser, '/') AS portfolio, step,
    json_get_str(attrs, 'subject') AS task,
    json_get_bool(attrs, 'explored') AS explored,
    json_get_float(attrs, 'priority') AS priority,
    json_get_float(attrs, 'progress') AS progress,
    json_get_bool(attrs, 'novel') AS novel,
    json_get_int(attrs, 'candidates') AS candidates,
    json_get_json(attrs, 'known') AS known,
    ending AS status, lap_world AS world, best AS score, attempts, credit, "commit", time
FROM chosen
LEFT JOIN harvests ON (owner = chooser AND harvested = step)
LEFT JOIN credits ON (payer = chooser AND paid = step)
