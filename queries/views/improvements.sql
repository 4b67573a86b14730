-- A node that beat all before it. The laps of a version count as one search, and each imported world as another.
--
-- imported: The imported world, or NULL for the laps.
-- gain: By how much it beat the last. NULL for the first score.
-- calls: The search's calls up to then. An imported attempt counts as one.
-- usd: What they cost.
WITH steps AS (
    SELECT task, version, lap, false AS after_the_lap, world, node, score,
        CASE WHEN lap IS NULL AND parent IS NOT NULL THEN 1 ELSE 0 END AS calls,
        CASE WHEN lap IS NULL THEN usd END AS usd
    FROM nodes
    -- A root that is an earlier lap's best is that node again, unless the task has changed since.
    LEFT ANTI JOIN (SELECT task AS own_task, version AS own_version, world AS earlier FROM worlds WHERE lap > 0) AS own
        ON (own_task = task AND own_version = version AND earlier = origin_world)
    UNION ALL
    SELECT task, version, lap, role <> 'agent' AS after_the_lap, world, node, NULL AS score, 1 AS calls, usd FROM calls
), searches AS (
    SELECT *, CASE WHEN lap IS NULL THEN world END AS imported FROM steps
), running AS (
    -- By the nodes' numbers, since the log has a round's attempts in the order in which they happened to end.
    SELECT task, version, imported, lap, world, node, score,
        max(score) OVER so_far AS best,
        sum(calls) OVER so_far AS calls,
        sum(usd) OVER so_far AS usd
    FROM searches
    WINDOW so_far AS (
        PARTITION BY task, version, imported ORDER BY lap, after_the_lap, world, node, score NULLS FIRST
        ROWS UNBOUNDED PRECEDING
    )
)
SELECT task, version, imported, lap, world, node, score,
    score - lag(score) OVER (PARTITION BY task, version, imported ORDER BY lap, world, node) AS gain,
    calls, usd
FROM running
WHERE score = best
QUALIFY gain IS NULL OR gain > 0
