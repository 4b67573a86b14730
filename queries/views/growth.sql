-- A day or a week in which a portfolio had a result, and how its repertoire changed.
--
-- portfolio: The name of the folder that `explore` was given.
-- period: `day` or `week`.
-- start: When that began, in UTC. A week begins on Monday.
-- added: The tasks that entered the repertoire.
-- lost: Those that left it.
-- size: How many it had at the end.
WITH moves AS (
    SELECT portfolio, task, "commit", time,
        CAST(held AS BIGINT)
            - coalesce(lag(CAST(held AS BIGINT)) OVER (PARTITION BY portfolio, result ORDER BY "commit", seq), 0) AS move
    FROM findings
    LEFT ANTI JOIN (SELECT portfolio AS place, task AS gone FROM opportunities WHERE status = 'withdrawn')
        ON (place = portfolio AND gone = task)
), changes AS (
    SELECT portfolio, time, sum(move) AS change FROM moves GROUP BY portfolio, task, "commit", time
), dated AS (
    SELECT portfolio, period, change,
        CASE period WHEN 'day' THEN date_trunc('day', time) ELSE date_trunc('week', time) END AS start
    FROM changes CROSS JOIN (VALUES ('day'), ('week')) AS periods (period)
), totals AS (
    SELECT portfolio, period, start, sum(greatest(change, 0)) AS added, sum(greatest(-change, 0)) AS lost
    FROM dated GROUP BY portfolio, period, start
)
SELECT *, sum(added - lost) OVER (PARTITION BY portfolio, period ORDER BY start) AS size FROM totals
