-- A call, answered or not. A reply that came after its call was written off as lost takes that row's place.
--
-- role: `agent`; `writer` for the policy writer; or `judge`, `trainer` or `trial` in the learn stage.
-- input_tokens: Tokens sent, the cached ones included.
-- cached_tokens: Those of them that were read from a cache.
-- output_tokens: Tokens received, reasoning included.
-- status: `ok`, `unusable`, `error` or `lost`.
-- error: Why it gave no program.
-- system: The hash of the part of the prompt that is the same through a lap.
-- prompt: The hash of the rest of the prompt.
-- reply: The hash of what the agent wrote.
WITH written_off AS (
    SELECT json_get_int(attrs, 'lost', 'commit') AS lost_commit, json_get_int(attrs, 'lost', 'seq') AS lost_seq
    FROM events WHERE kind = 'reply'
)
SELECT task, lap,
    json_get_str(attrs, 'role') AS role,
    model,
    json_get_int(attrs, 'input_tokens') AS input_tokens,
    json_get_int(attrs, 'cached_tokens') AS cached_tokens,
    json_get_int(attrs, 'output_tokens') AS output_tokens,
    usd, seconds, status,
    json_get_str(attrs, 'error') AS error,
    world, node,
    json_get_str(attrs, 'system') AS system,
    json_get_str(attrs, 'prompt') AS prompt,
    json_get_str(attrs, 'reply') AS reply,
    time, version
FROM events
LEFT ANTI JOIN written_off ON ("commit" = lost_commit AND seq = lost_seq)
WHERE kind IN ('call', 'reply')
