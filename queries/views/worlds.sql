-- A tree.
--
-- best: Its highest score as first measured, the root's included. Negated if the task minimises.
-- probes: Its attempts.
-- rounds: Its rounds. NULL for an import.
-- failed: How many of its nodes failed.
-- depth: That of its deepest node.
-- complete: Whether its lap has been deployed, or its import has ended.
SELECT task, world,
    max(best) AS best,
    coalesce(sum(attempts), 0) AS probes,
    max(rounds) AS rounds,
    coalesce(sum(failed), 0) AS failed,
    max(depth) AS depth,
    max(lap) AS lap,
    max(version) AS version,
    bool_or(kind = 'world') AS complete
FROM tallies()
WHERE kind IN ('node', 'world')
GROUP BY task, world
