-- A decision of a deployed policy: in `round`, extend `parent` to make `node`.
SELECT task, lap, world, round, node, parent, time
FROM events
WHERE kind = 'pick'
