-- A program that may be a version's best. Its score is the mean of its fresh measurements, which had no
-- part in choosing it. A world's best so far, if that was not measured again, is here with none.
WITH fresh AS (
    SELECT * FROM measurements WHERE reason <> 'repeat'
), confirmed AS (
    SELECT task, version, world, max("commit") AS last FROM fresh GROUP BY task, version, world
), unconfirmed AS (
    SELECT DISTINCT ON (nodes.task, nodes.world) nodes.task, nodes.version, nodes.world, node, blob, score
    FROM nodes
    LEFT JOIN confirmed
        ON (confirmed.task = nodes.task AND confirmed.version = nodes.version AND confirmed.world = nodes.world)
    WHERE status = 'ok' AND "commit" > coalesce(last, 0)
    ORDER BY nodes.task, nodes.world, score DESC, node
)
SELECT task, version, world, node, blob,
    CASE WHEN min(score) = max(score) THEN max(score) ELSE avg(score) END AS score,
    stddev(score) AS spread,
    count(*) AS measurements
FROM fresh
GROUP BY task, version, world, node, blob
HAVING count(score) = count(*)
UNION ALL
SELECT *, CAST(NULL AS DOUBLE) AS spread, 0 AS measurements FROM unconfirmed
