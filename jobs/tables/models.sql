-- What `learn` and `model` print.
SELECT model, parent, role, lap, examples, round(success, 3) AS success, round(parent_success, 3) AS parent_success,
    round(seconds, 4) AS seconds, deployed, name
FROM models
WHERE task = $1
ORDER BY "commit"
