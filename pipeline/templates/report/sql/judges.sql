-- How far each judge of the task $1 agrees with the scores.
SELECT judge, model, verdicts, undecided, agreement, base_rate, true_yes, false_yes, false_no, true_no
FROM agreement
WHERE task = $1
ORDER BY verdicts DESC, judge
LIMIT 20
