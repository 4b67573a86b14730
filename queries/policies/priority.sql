-- The kind of policy that Dream-RSI learns. A branch's priority weighs how its best ranks, whether its last
-- attempt gained, how long it has been stale, and its chance to recover from a failure. Each round keeps
-- `new_share` of the seats for new branches and `repair_share` for repairs. `beta` is thrift: at 0 every
-- seat is filled, and towards 1 only branches of high priority go on, and fewer new ones open.
-- param w_trend float 0.3 in 0..1
-- param w_stale float 0.1 in 0..0.5
-- param w_recover float 0.3 in 0..1
-- param new_share float 0.2 in 0..0.6
-- param repair_share float 0.1 in 0..0.5
-- param beta float 0 in 0..1
WITH rated AS (
    SELECT node, workers, round, probes, budget,
        CASE WHEN depth = 0 THEN 'new' WHEN failures > 0 THEN 'repair' ELSE 'refine' END AS kind,
        percent_rank() OVER (ORDER BY path_best NULLS FIRST)
            + CASE WHEN gain > 0 THEN $w_trend ELSE 0 END
            - $w_stale * stale
            + CASE WHEN failures > 0 THEN $w_recover * successes / (depth * failures) ELSE 0 END AS priority
    FROM frontier
), placed AS (
    SELECT *, row_number() OVER (PARTITION BY kind ORDER BY priority DESC)
        <= workers * CASE kind WHEN 'new' THEN $new_share WHEN 'repair' THEN $repair_share ELSE 0 END AS kept_seat
    FROM rated
)
SELECT node FROM placed
WHERE CASE WHEN kind = 'new' THEN probes <= (1 - $beta) * budget ELSE $beta = 0 OR priority >= $beta END
ORDER BY kept_seat DESC, kind = 'new', priority DESC
