-- What `best` prints: of the best attempts, the first that was made.
WITH best AS (
    SELECT * FROM nodes
    WHERE task = $1 AND status = 'ok' AND (blob IS NOT NULL OR $2 = 'any')
    ORDER BY score DESC, lap, world, node
    LIMIT 1
)
SELECT best.task, CASE WHEN minimize THEN -score ELSE score END AS score, lap, world, node, depth, blob
FROM best JOIN tasks ON tasks.task = best.task
