-- An attempt, or a root.
SELECT task, world, node, parent, depth, round, status, score, fail_class,
    json_get_str(attrs, 'error') AS error,
    json_get_str(attrs, 'feedback') AS feedback,
    json_get_json(attrs, 'metrics') AS metrics,
    json_get_json(attrs, 'private') AS private,
    json_get_str(attrs, 'note') AS note,
    usd, seconds, lap, version, blob,
    json_get_str(attrs, 'name') AS name,
    "commit", time
FROM events
WHERE kind = 'node'
