-- The end of the learn stage that followed `lap`, or of a distillation.
--
-- model: The revision that it made. NULL if it made none.
-- deployed: Whether the next lap uses that revision.
-- reason: Why, in words.
-- pairs: The seeds of its trial.
-- wins: Those on which the revision scored higher than its parent.
-- losses: Those on which it scored lower.
-- p_value: The chance of so few wins if it is as good as its parent.
SELECT task, lap, model,
    json_get_bool(attrs, 'deployed') AS deployed,
    json_get_str(attrs, 'reason') AS reason,
    json_get_int(attrs, 'comparison', 'pairs') AS pairs,
    json_get_int(attrs, 'comparison', 'wins') AS wins,
    json_get_int(attrs, 'comparison', 'losses') AS losses,
    json_get_float(attrs, 'comparison', 'p_value') AS p_value,
    "commit", time
FROM events
WHERE kind = 'lesson'
