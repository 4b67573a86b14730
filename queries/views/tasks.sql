-- A task, as it was last defined.
SELECT DISTINCT ON (task) task, version,
    json_get_bool(attrs, 'minimize') AS minimize,
    json_get_str(attrs, 'folder') AS folder,
    blob AS seed
FROM events
WHERE kind = 'task'
ORDER BY task, "commit" DESC
