-- What the judges said of the attempts of the task $1, the latest last.
SELECT world, node,
    concat_ws(': ', model, CASE WHEN success THEN 'success' WHEN NOT success THEN 'failure' ELSE 'no answer' END, reason) AS words
FROM verdicts
WHERE task = $1
ORDER BY time, judge
