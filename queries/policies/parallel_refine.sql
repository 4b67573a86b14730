-- Parallel refine: open `width` branches and extend each to `max_depth`.
-- param width int 10 in 1..128
-- param max_depth int 11 in 1..64
SELECT node FROM frontier
WHERE CASE WHEN depth = 0 THEN children < $width ELSE depth < $max_depth END
