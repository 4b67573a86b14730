-- Best of N: make `n` independent attempts from the root, and refine none.
-- param n int 100000 in 8..100000
SELECT node FROM frontier WHERE depth = 0 AND children < $n
