-- How one operator did in the world of a lap that uses operators.
--
-- operator: What made the attempts.
-- attempts: How many it made.
-- improved: How many of them scored higher than their nearest ancestors with a score.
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
    SELECT task, lap, world, score, fail_class,
        coalesce(arrow_cast(json_get_str(attrs, 'operator'), 'Utf8'), 'vary') AS operator,
        CAST(json_get_bool(attrs, 'improved') AS BIGINT) AS improved
    FROM events
    WHERE kind = 'node'
)
WHERE improved IS NOT NULL
GROUP BY task, lap, world, operator
