-- A finished lap, with the latest choice of the policy to follow it.
WITH begun AS (
    SELECT task, lap, world, policy, attrs FROM events WHERE kind = 'lap'
), spent AS (
    SELECT task, lap, count(*) AS calls, sum(usd) AS usd FROM calls GROUP BY task, lap
), chosen AS (
    SELECT DISTINCT ON (task, lap) task, lap, policy, reason FROM selections ORDER BY task, lap, "commit" DESC
)
SELECT begun.task, begun.lap, begun.world, begun.policy, worlds.probes, worlds.rounds, worlds.best,
    coalesce(spent.calls, 0) AS calls,
    coalesce(spent.usd, 0) AS usd,
    json_get_int(attrs, 'workers') AS workers,
    json_get_int(attrs, 'budget') AS budget,
    json_get_int(attrs, 'max_rounds') AS max_rounds,
    chosen.policy AS next_policy,
    chosen.reason
FROM begun
JOIN chosen ON (chosen.task = begun.task AND chosen.lap = begun.lap)
JOIN worlds ON (worlds.task = begun.task AND worlds.world = begun.world)
LEFT JOIN spent ON (spent.task = begun.task AND spent.lap = begun.lap)
