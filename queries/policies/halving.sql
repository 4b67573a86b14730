-- Successive halving: after `grace` attempts a branch goes on only while it is in the best `keep` of
-- those that got as deep, a share that shrinks by `decay` a step, and has risen within `patience`.
-- Spare seats open up to `width` branches during the first `open_until` of the budget.
-- param width int 99 in 2..128
-- param open_until float 0.8 in 0.25..1
-- param max_depth int 22 in 1..64
-- param patience int 32 in 1..32
-- param grace int 2 in 1..10
-- param keep float 0.5 in 0.03..1
-- param decay float 0.85 in 0.6..1
SELECT node FROM frontier
WHERE CASE
    WHEN depth = 0 THEN children < $width AND probes < $open_until * budget
    ELSE depth < $max_depth AND stale < $patience
        AND (depth < $grace OR peer_rank < $keep * power($decay, depth - $grace))
END
ORDER BY depth = 0, peer_rank
