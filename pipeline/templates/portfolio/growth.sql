SELECT period, to_char(start, '%Y-%m-%d') AS day, added, lost, size FROM growth WHERE portfolio = $1 ORDER BY period, start
