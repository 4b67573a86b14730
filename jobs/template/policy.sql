-- A policy to make your own: extend the best branches, and open a new one in place of each that stalls.
-- Try it on recorded laps with `dreamlog replay policy.sql`, or deploy it with `run --policy policy.sql`.
-- param patience int 3 in 1..10
SELECT node FROM frontier
WHERE depth = 0 OR stale < $patience
ORDER BY path_best DESC
