-- A task that has a validated result, with that result.
--
-- portfolio: The name of the folder that `explore` was given.
-- result: Its number.
-- status: `validated`, or `revised` if its score has moved since.
-- score: The mean of its latest trial. Higher is better.
-- minimize: Whether its users know its scores negated, with lower as better.
-- origin: `declared`, `announced` or `proposed`.
-- category: Its task's.
-- boundary: Its task's.
-- source: Its task's.
-- depth: The longest chain of results that leads to its task: 0 if that needs none.
-- validated: When it was first validated.
WITH admitted AS (
    SELECT portfolio, result, min(time) AS validated FROM findings WHERE held GROUP BY portfolio, result
)
SELECT results.portfolio, results.task, results.result, world, node, blob, results.status, score, minimize,
    origin, category, boundary, source, depth, validated
FROM results
JOIN opportunities ON (opportunities.portfolio = results.portfolio AND opportunities.task = results.task)
JOIN admitted ON (admitted.portfolio = results.portfolio AND admitted.result = results.result)
WHERE held AND opportunities.status <> 'withdrawn'
