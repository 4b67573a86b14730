-- What counted as a success when the latest dataset of the task $1 was chosen.
SELECT json_get_float(attrs, 'dataset', 'min_score') AS min_score
FROM events
WHERE task = $1 AND kind = 'model' AND json_get_str(attrs, 'role') <> 'start'
ORDER BY "commit" DESC
LIMIT 1
