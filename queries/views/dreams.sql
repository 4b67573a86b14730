-- A candidate's mean best in the race that followed `lap`. Values compare only at equal `worlds`.
SELECT task, lap, policy, value,
    json_get_int(attrs, 'worlds') AS worlds,
    json_get_json(attrs, 'params') AS params,
    json_get_str(attrs, 'error') AS error,
    "commit"
FROM events
WHERE kind = 'candidate'
