-- An attempt, or a root.
SELECT task, world, node, parent, depth, round, status, score, fail_class,
    json_get_str(attrs, 'error') AS error,
    lap, blob,
    json_get_str(attrs, 'name') AS name,
    time
FROM events
WHERE kind = 'node'
