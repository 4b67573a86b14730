-- A choice of the policy to follow `lap`.
SELECT task, lap, policy,
    json_get_str(attrs, 'incumbent') AS incumbent,
    json_get_str(attrs, 'reason') AS reason,
    "commit", time
FROM events
WHERE kind = 'selection'
