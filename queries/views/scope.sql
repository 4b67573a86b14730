-- What a portfolio knows, and what it can reach. `reach` has the history.
--
-- portfolio: The name of the folder that `explore` was given.
-- tasks: All that it has, the announced and the proposed ones included.
-- reachable: Those that can be worked on, solved or not.
-- locked: Those that wait for a result.
-- aside: Those that failed in the latest run, or reached a limit of their own.
-- validated: Those that have a validated result.
-- depth: The longest chain of results that leads to one of those.
SELECT opportunities.portfolio,
    count(*) AS tasks,
    count(*) FILTER (WHERE opportunities.status = 'reachable') AS reachable,
    count(*) FILTER (WHERE opportunities.status = 'locked') AS locked,
    count(*) FILTER (WHERE opportunities.status = 'aside') AS aside,
    count(result) AS validated,
    max(depth) FILTER (WHERE result IS NOT NULL) AS depth
FROM opportunities
LEFT JOIN results ON (results.portfolio = opportunities.portfolio AND results.task = opportunities.task AND held)
WHERE opportunities.status <> 'withdrawn'
GROUP BY opportunities.portfolio
