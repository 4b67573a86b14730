-- A row of a revision's dataset: one attempt that it was trained on.
--
-- model: The revision.
-- place: The row's number, from 0. Its trainer found the attempt as `attempts/` and this in six digits.
SELECT task, model, json_get_int(attrs, 'place') AS place, world, node, blob
FROM events
WHERE kind = 'example'
