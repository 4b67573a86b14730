-- Beam search: the best `width` attempts of the last round share this round's seats.
-- param width int 3 in 1..16
WITH beam AS (SELECT node, score, workers FROM tree WHERE waited = 0 ORDER BY score DESC LIMIT $width)
SELECT node, CAST(ceil(workers / count(*) OVER ()) AS BIGINT) AS copies
FROM beam
ORDER BY score DESC
