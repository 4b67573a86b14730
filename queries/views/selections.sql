-- A choice of the policy to follow `lap`.
--
-- policy: The one that was chosen.
-- incumbent: The one that was current.
-- reason: Why, in words.
-- gain: The winner's mean lead over the incumbent on fresh worlds. Under `thrift`, what it saves.
-- gain_low: The lower end of that gain's 90% interval, which allows for how few real branches there are.
-- gain_high: Its upper end.
-- branches: How many real branches the dream drew on.
-- borrowed: The share of the chosen policy's attempts that were borrowed.
-- forecast: The mean of the best scores that the next lap may reach. Rare laps can pull it outside the range.
-- forecast_low: One lap in ten should end below this.
-- forecast_high: And one in ten above this.
-- forecast_gain: How much the next lap should add to the best so far.
-- forecast_probes: The attempts that it should make.
-- forecast_usd: What it should cost.
SELECT task, lap, policy,
    json_get_str(attrs, 'incumbent') AS incumbent,
    json_get_str(attrs, 'reason') AS reason,
    json_get_float(attrs, 'confirmation', 'gain') AS gain,
    json_get_float(attrs, 'confirmation', 'doubt', 'low') AS gain_low,
    json_get_float(attrs, 'confirmation', 'doubt', 'high') AS gain_high,
    json_get_int(attrs, 'confirmation', 'doubt', 'branches') AS branches,
    json_get_float(attrs, 'forecast', 'borrowed') AS borrowed,
    json_get_float(attrs, 'forecast', 'best') AS forecast,
    json_get_float(attrs, 'forecast', 'low') AS forecast_low,
    json_get_float(attrs, 'forecast', 'high') AS forecast_high,
    json_get_float(attrs, 'forecast', 'gain') AS forecast_gain,
    json_get_float(attrs, 'forecast', 'probes') AS forecast_probes,
    json_get_float(attrs, 'forecast', 'usd') AS forecast_usd,
    "commit", time
FROM events
WHERE kind = 'selection'
