-- A tree. It is complete once its lap has been deployed or its import has ended.
SELECT task, world,
    max(score) AS best,
    count(*) FILTER (WHERE node > 0) AS probes,
    max(round) AS rounds,
    count(*) FILTER (WHERE status = 'failed') AS failed,
    max(depth) AS depth,
    max(lap) AS lap,
    max(version) AS version,
    bool_or(kind = 'world') AS complete
FROM events
WHERE kind IN ('node', 'world')
GROUP BY task, world
