-- A revision of a portfolio's priority. It has the new weights of one choice's cues, and all others stay.
--
-- portfolio: The name of the folder that `explore` was given.
-- revision: Its number, from 1.
-- step: The choice that it credits.
-- reason: For what: its `lap`, a `late` outcome, a result that was `validated` or `invalidated`, or the tasks that it `unlocked`.
-- result: The number of that result.
-- reward: How much.
-- category: That of the choice's task.
-- source: That of the choice's task.
-- boundary: That of the choice's task.
-- bias: The learned weight that every task has.
-- category_weight: That of this category.
-- source_weight: That of this source.
-- boundary_weight: That of this boundary.
-- salience_weight: That of `salience`, beyond the prior's.
-- progress_weight: That of `progress`, beyond the prior's.
-- novel_weight: That of `novel`, beyond the prior's.
WITH chosen AS (
    SELECT task AS chooser, json_get_int(attrs, 'step') AS step, attrs AS cues FROM events WHERE kind = 'choice'
)
SELECT rtrim(task, '/') AS portfolio,
    json_get_int(attrs, 'revision') AS revision, step,
    json_get_str(attrs, 'subject') AS task,
    json_get_str(attrs, 'reason') AS reason,
    json_get_int(attrs, 'result') AS result,
    json_get_float(attrs, 'reward') AS reward,
    json_get_str(cues, 'category') AS category,
    json_get_str(cues, 'source') AS source,
    json_get_str(cues, 'boundary') AS boundary,
    json_get_float(attrs, 'weights', 'bias') AS bias,
    json_get_float(attrs, 'weights', 'category') AS category_weight,
    json_get_float(attrs, 'weights', 'source') AS source_weight,
    json_get_float(attrs, 'weights', 'boundary') AS boundary_weight,
    json_get_float(attrs, 'weights', 'salience') AS salience_weight,
    json_get_float(attrs, 'weights', 'progress') AS progress_weight,
    json_get_float(attrs, 'weights', 'novel') AS novel_weight,
    "commit", time
FROM events
JOIN chosen ON (chooser = task AND step = json_get_int(attrs, 'step'))
WHERE kind = 'priority'
