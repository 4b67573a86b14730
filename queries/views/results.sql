-- An attempt that reached its task's goal, or whose outcome was late, as it stands.
--
-- portfolio: The name of the folder that `explore` was given.
-- result: Its number, from 1.
-- step: The choice that brought it.
-- status: `tentative`, `validated`, `revised` or `invalidated`.
-- held: Whether it is its task's entry in the repertoire.
-- score: The mean of its latest trial, or before that its attempt's score. Higher is better. NULL while it is awaited.
-- standard_error: That of the mean.
-- evaluations: Those of the trial.
-- reason: Why it has this status.
-- due: When it is next tried.
SELECT DISTINCT ON (portfolio, result) portfolio, result, task, world, node, blob, step, status, held, score,
    standard_error, evaluations, reason, due, time
FROM findings
ORDER BY portfolio, result, "commit" DESC, seq DESC
