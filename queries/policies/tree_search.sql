-- Tree search with progressive widening: a node may have about `k` × age ^ `alpha` children, and the root,
-- whose age is the attempts so far, has a round's worth from the start. Of those with room, extend the
-- ones with the best rank by score, plus a bonus of weight `c` for a branch that has had few attempts.
-- param k float 1 in 0.25..4
-- param alpha float 0.5 in 0.1..0.9
-- param c float 0.3 in 0..2
WITH valued AS (
    SELECT node, depth, children, workers, probes, waited,
        percent_rank() OVER (ORDER BY score NULLS FIRST)
            + $c * sqrt(ln(probes + 1) / count(*) OVER (PARTITION BY branch)) AS value
    FROM tree
)
SELECT node, CASE WHEN probes = 0 THEN workers ELSE 1 END AS copies
FROM valued
WHERE CASE WHEN depth = 0 THEN children < workers + $k * power(probes, $alpha) ELSE children < $k * power(waited + 1, $alpha) END
ORDER BY value DESC
