-- Chains: a branch for each worker, extended until the lap's budget is spent.
SELECT node FROM frontier WHERE depth > 0 OR children < workers
