-- A task, as it was last defined.
SELECT DISTINCT ON (task) task,
    json_get_bool(attrs, 'minimize') AS minimize,
    json_get_str(attrs, 'folder') AS folder
FROM events
WHERE kind = 'task'
ORDER BY task, "commit" DESC
