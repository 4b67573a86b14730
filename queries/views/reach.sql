-- A task came within a portfolio's reach, or went out of it.
--
-- portfolio: The name of the folder that `explore` was given.
-- status: `reachable`; `locked` for want of a result; `aside` after a failure or at a limit of its own; or `withdrawn`.
-- reason: Why it is out of reach.
-- depth: The longest chain of results that leads to it: 0 if it needs none.
-- scope: How many tasks were within reach after this.
SELECT portfolio, task, status, reason, depth,
    sum(change) OVER (PARTITION BY portfolio ORDER BY "commit", seq) AS scope,
    "commit", seq, time
FROM (
    SELECT *, reachable - coalesce(lag(reachable) OVER (PARTITION BY portfolio, task ORDER BY "commit", seq), 0) AS change
    FROM (
        SELECT rtrim(task, '/') AS portfolio, json_get_str(attrs, 'subject') AS task, status,
            json_get_str(attrs, 'reason') AS reason, depth, "commit", seq, time,
            CASE status WHEN 'reachable' THEN 1 ELSE 0 END AS reachable
        FROM events WHERE kind = 'reach'
    )
)
