-- Island sampling, like OpenEvolve's: the branches are dealt to `islands` populations, which take the
-- seats in turn. Each draws its parents at random, from its `elite` best or, with a chance of about
-- `explore`, from all its members. The root fills the seats that are left.
-- param islands int 5 in 1..16
-- param elite int 3 in 1..16
-- param explore float 0.3 in 0..1
WITH members AS (
    SELECT node, noise, branch % $islands AS island,
        row_number() OVER (PARTITION BY branch % $islands ORDER BY score DESC) AS place,
        count(*) OVER (PARTITION BY branch % $islands) AS size
    FROM tree
    WHERE depth > 0 AND score IS NOT NULL
), drawn AS (
    -- Ordering by noise ^ (1 / weight) draws without replacement, in proportion to the weights.
    SELECT node, 1 AS copies, row_number() OVER (
        PARTITION BY island
        ORDER BY ln(noise) / ($explore / size + CASE WHEN place <= $elite THEN (1 - $explore) / $elite ELSE 0 END) DESC
    ) AS turn
    FROM members
)
SELECT node, copies
FROM (SELECT * FROM drawn UNION ALL SELECT node, workers, NULL FROM tree WHERE depth = 0)
ORDER BY turn
