-- How varied a portfolio's repertoire is. A family is a category, a boundary and a source.
--
-- portfolio: The name of the folder that `explore` was given.
-- families: Those that its tasks have.
-- covered: Those that have a validated result.
-- diversity: Their share of `combinations`.
-- combinations: Its categories × its boundaries × its sources, whether or not a task has each.
-- coverage: Their share of `families`, which is 1 when all its tasks are solved.
WITH families AS (
    SELECT portfolio, count(*) AS families,
        count(DISTINCT category) * count(DISTINCT boundary) * count(DISTINCT source) AS combinations
    FROM (SELECT DISTINCT portfolio, category, boundary, source FROM opportunities WHERE status <> 'withdrawn') GROUP BY portfolio
), covered AS (
    SELECT portfolio, count(*) AS covered
    FROM (SELECT DISTINCT portfolio, category, boundary, source FROM repertoire) GROUP BY portfolio
)
SELECT families.portfolio, families, coalesce(covered, 0) AS covered,
    CAST(coalesce(covered, 0) AS DOUBLE) / combinations AS diversity, combinations,
    CAST(coalesce(covered, 0) AS DOUBLE) / families AS coverage
FROM families
LEFT JOIN covered ON covered.portfolio = families.portfolio
