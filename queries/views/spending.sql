-- A lap's totals of `calls`, finished or not. A late reply's cost takes the place of what was charged for its loss.
--
-- calls: How many it made, those of the policy writer and of learning included.
WITH entries AS (
    SELECT task, lap, events AS calls, usd FROM tallies() WHERE kind = 'call'
    UNION ALL
    SELECT task, lap, 0 AS calls, coalesce(usd, 0) - coalesce(json_get_float(attrs, 'lost', 'usd'), 0) AS usd
    FROM events WHERE kind = 'reply' AND coalesce(usd, json_get_float(attrs, 'lost', 'usd')) IS NOT NULL
)
SELECT task, lap, sum(calls) AS calls, sum(usd) AS usd FROM entries GROUP BY task, lap
