-- How one operator did in one lap's world.
--
-- operator: What made the attempts.
-- attempts: How many it made.
-- improved: How many of them scored higher than their parents, or scored where a parent had not.
-- yield: `improved` over `attempts`.
-- duplicates: How many were dropped as duplicates.
-- failed: How many failed otherwise.
-- best: The highest score among them.
SELECT task, lap, world, operator,
    count(*) AS attempts,
    sum(improved) AS improved,
    avg(improved) AS yield,
    count(*) FILTER (WHERE fail_class = 'duplicate') AS duplicates,
    count(*) FILTER (WHERE fail_class <> 'duplicate') AS failed,
    max(score) AS best
FROM (
    SELECT child.task, child.lap, child.world, child.operator, child.score, child.fail_class,
        CASE WHEN child.score > parent.score OR (child.score IS NOT NULL AND parent.score IS NULL) THEN 1 ELSE 0 END AS improved
    FROM nodes AS child
    JOIN nodes AS parent ON parent.task = child.task AND parent.world = child.world AND parent.node = child.parent
    WHERE child.lap IS NOT NULL
)
GROUP BY task, lap, world, operator
