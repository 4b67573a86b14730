-- What a judge made of an attempt, in the learn stage that followed `lap`.
--
-- judge: An id that changes with the judge's model, prompt, files or script.
-- model: Its model, or its command's name.
-- success: Its answer. NULL if it gave none that could be read.
-- truth: Whether the attempt is a success by its score, which the judge never saw.
-- reason: What it said, or why there is no answer.
SELECT task, lap, world, node,
    json_get_str(attrs, 'judge') AS judge,
    model,
    json_get_bool(attrs, 'success') AS success,
    json_get_bool(attrs, 'truth') AS truth,
    json_get_str(attrs, 'reason') AS reason,
    version, time
FROM events
WHERE kind = 'verdict'
