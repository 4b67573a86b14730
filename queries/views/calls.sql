-- A call to an agent.
SELECT task, lap,
    json_get_str(attrs, 'role') AS role,
    model,
    json_get_int(attrs, 'input_tokens') AS input_tokens,
    json_get_int(attrs, 'output_tokens') AS output_tokens,
    usd, seconds, status, world, node, time
FROM events
WHERE kind = 'call'
