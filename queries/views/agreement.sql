-- A judge's verdicts beside the true scores. One with no answer counts as a no, since it keeps nothing.
--
-- judge: The judge's id.
-- model: Its model, or its command's name.
-- verdicts: How many attempts it has seen.
-- undecided: On how many it gave no answer.
-- agreement: The share on which it was right.
-- base_rate: The share that are true successes. Always giving one answer agrees this often, or 1 less this.
-- precision: The share of its successes that are true ones.
-- recall: The share of the true successes that it found.
-- true_yes: Successes that it took for successes.
-- false_yes: Failures that it took for successes.
-- false_no: Successes that it missed.
-- true_no: Failures that it did not take for successes.
WITH counts AS (
    SELECT task, judge, model, count(*) AS verdicts, count(success) AS answered,
        count(*) FILTER (WHERE truth) AS successes,
        count(*) FILTER (WHERE success) AS yes,
        count(*) FILTER (WHERE success AND truth) AS true_yes
    FROM verdicts GROUP BY task, judge, model
)
SELECT task, judge, model, verdicts,
    verdicts - answered AS undecided,
    CAST(verdicts - yes - successes + 2 * true_yes AS DOUBLE) / verdicts AS agreement,
    CAST(successes AS DOUBLE) / verdicts AS base_rate,
    CAST(true_yes AS DOUBLE) / nullif(yes, 0) AS precision,
    CAST(true_yes AS DOUBLE) / nullif(successes, 0) AS recall,
    true_yes,
    yes - true_yes AS false_yes,
    successes - true_yes AS false_no,
    verdicts - yes - successes + true_yes AS true_no
FROM counts
