-- A finished lap.
--
-- policy: The revision that it deployed.
-- probes: Its attempts.
-- rounds: Its rounds.
-- best: Its highest score as first measured. Negated if the task minimises.
-- confirmed: Its best program's score when measured afresh.
-- calls: How many it made, those of the policy writer and of learning included.
-- workers: Its limit on attempts a round.
-- budget: Its limit on attempts.
-- max_rounds: Its limit on rounds.
-- next_policy: The revision that was last chosen to follow it.
-- reason: Why, in words.
-- forecast: The mean of the best scores that were forecast for it. Rare laps can pull it outside the range.
-- forecast_low: One lap in ten was forecast to end below this.
-- forecast_high: And one in ten above this.
-- record: The best of the earlier laps, as its policy was told.
-- laps_stalled: How many laps had passed since that rose.
-- model: The revision of the agent's model, if the task learns.
-- key: What `--key` called it.
-- time: When it last began.
-- failed: How many of its nodes failed.
-- run_seed: The run's `--seed`.
WITH begun AS (
    SELECT DISTINCT ON (task, lap) task, lap, version, world, policy, model, "time", attrs
    FROM events WHERE kind = 'lap' ORDER BY task, lap, "commit" DESC
), measured AS (
    SELECT task, version, world, max(score) AS score FROM bests GROUP BY task, version, world
), chosen AS (
    SELECT DISTINCT ON (task, lap) task, lap, policy, reason, forecast, forecast_low, forecast_high
    FROM selections ORDER BY task, lap, "commit" DESC
)
SELECT begun.task, begun.lap, begun.world, begun.policy, worlds.probes, worlds.rounds, worlds.best,
    measured.score AS confirmed,
    coalesce(spent.calls, 0) AS calls,
    spent.usd,
    json_get_int(attrs, 'workers') AS workers,
    json_get_int(attrs, 'budget') AS budget,
    json_get_int(attrs, 'max_rounds') AS max_rounds,
    begun.version,
    chosen.policy AS next_policy,
    chosen.reason,
    foreseen.forecast, foreseen.forecast_low, foreseen.forecast_high,
    json_get_float(attrs, 'record') AS record,
    json_get_int(attrs, 'laps_stalled') AS laps_stalled,
    begun.model,
    json_get_str(attrs, 'key') AS "key",
    begun."time",
    worlds.failed,
    CAST(json_as_text(attrs, 'run_seed') AS BIGINT UNSIGNED) AS run_seed
FROM begun
JOIN chosen ON (chosen.task = begun.task AND chosen.lap = begun.lap)
JOIN worlds ON (worlds.task = begun.task AND worlds.world = begun.world)
LEFT JOIN chosen AS foreseen ON (foreseen.task = begun.task AND foreseen.lap = begun.lap - 1 AND foreseen.policy = begun.policy
    AND (begun.lap = 1 OR json_get_float(begun.attrs, 'record') IS NOT NULL))
LEFT JOIN measured ON (measured.task = begun.task AND measured.version = begun.version AND measured.world = begun.world)
LEFT JOIN spending AS spent ON (spent.task = begun.task AND spent.lap = begun.lap)
