-- A revision of a policy: one that was deployed, or a dream's candidate.
SELECT task, policy,
    json_get_str(attrs, 'parent_policy') AS parent,
    json_get_str(attrs, 'author') AS author,
    json_get_str(attrs, 'sql') AS sql,
    json_get_str(attrs, 'family') AS family,
    lap
FROM events
WHERE kind = 'policy'
