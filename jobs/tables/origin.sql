-- What `best` prints of how node $3 of world $2 of task $1 was made.
SELECT lap, policy, json_as_text(attrs, 'run_seed') AS seed,
    (SELECT max(model) FROM events WHERE kind = 'call' AND task = $1 AND world = $2 AND node = CAST($3 AS BIGINT)
        AND json_get_str(attrs, 'role') = 'agent') AS agent
FROM events
WHERE kind = 'lap' AND task = $1 AND world = $2
