-- Weighted parents, like ShinkaEvolve's: draw parents at random, each with a weight that rises with its
-- score, as a sigmoid of `sharpness` around the median, and falls with the children that it has had.
-- The root fills the seats that are left.
-- param sharpness float 10 in 0..30
WITH centred AS (
    SELECT node, depth, children, workers, noise, score - median(score) OVER () AS lead
    FROM tree
    WHERE depth = 0 OR score IS NOT NULL
), scaled AS (
    SELECT *, greatest(-20, coalesce($sharpness * lead / median(abs(lead)) OVER (), 0)) AS z FROM centred
)
SELECT node, CASE WHEN depth = 0 THEN workers ELSE 1 END AS copies
FROM scaled
-- Ordering by noise ^ (1 / weight) draws without replacement, in proportion to the weights.
ORDER BY depth = 0, ln(noise) * (1 + exp(-z)) * (1 + children) DESC
