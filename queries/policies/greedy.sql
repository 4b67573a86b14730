-- Greedy best-first: give `copies` seats to each of the highest scores, until it has `tries` children.
-- The root takes what seats are left.
-- param copies int 3 in 1..16
-- param tries int 12 in 1..64
SELECT node, CASE WHEN depth = 0 THEN workers ELSE $copies END AS copies
FROM tree
WHERE depth = 0 OR (score IS NOT NULL AND children < $tries)
ORDER BY depth = 0, score DESC
