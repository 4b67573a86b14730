-- UCB over branches: open `arms` branches, then extend those with the highest upper bound. That is a
-- branch's best, scaled to 0..1 among the branches, and a bonus of weight `c` that shrinks with its depth.
-- param arms int 20 in 2..128
-- param c float 0.5 in 0..2
SELECT node FROM (
    SELECT node, depth, probes,
        (path_best - min(path_best) OVER ()) / (max(path_best) OVER () - min(path_best) OVER ()) AS merit
    FROM frontier
    WHERE depth > 0 OR children < $arms
)
ORDER BY depth > 0, coalesce(merit, 0) + $c * sqrt(ln(probes + 1) / depth) DESC
