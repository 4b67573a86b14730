-- One of several evaluations of a node's program.
SELECT task, version, lap, world, node, blob,
    json_get_str(attrs, 'reason') AS reason,
    status, score, fail_class,
    json_get_str(attrs, 'error') AS error,
    seconds, "commit", time
FROM events
WHERE kind = 'measurement'
