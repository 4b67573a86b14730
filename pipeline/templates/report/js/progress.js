// Best against calls: one line over the laps of a version, or a line for each imported run.

const MOST_CORNERS = 20000;

/** At most about `most` of `records`, the last among them. */
function thinned(records, most) {
  const stride = Math.ceil(records.length / most);
  return records.filter((_, at) => (records.length - 1 - at) % stride === 0);
}

function lapsChart(laps, version) {
  const callsOf = new Map();
  facts.costs.forEach(({ lap, calls }) => callsOf.set(lap, (callsOf.get(lap) ?? 0) + calls));
  const [rises, ends] = [[], []];
  let spent = 0;
  for (const world of laps) {
    for (const node of world.records) {
      if (!rises.length || world.scores[node] > rises.at(-1).score) rises.push({ calls: spent + node, score: world.scores[node], world, node });
    }
    // A lap that began again after an edit has two worlds, and its calls are not told apart.
    const isSplit = worlds.some((other) => other.lap === world.lap && other !== world);
    spent += Math.max(world.attempts, isSplit ? 0 : (callsOf.get(world.lap) ?? 0));
    const finished = lapsByWorld.get(world.name);
    ends.push({ ...finished, calls: spent, score: finished?.best ?? world.best, world, node: world.records.at(-1) ?? 0, isOpen: !finished });
  }
  const corners = thinned(rises, MOST_CORNERS);
  if (rises.length) corners.push({ ...rises.at(-1), calls: spent });
  const foreseen = ends.filter((end) => end.forecast != null);
  const marks = ends.flatMap((end) => [end.score, end.forecast, end.forecast_low, end.forecast_high]);
  const { axis, place } = scoreAxis(corners.map((corner) => corner.score), version, "best", marks);
  const hover = (points, words) => ({ hoverinfo: "text", text: points.map((point) => label(words(point))), customdata: points.map(({ world, node }) => [world.index, node]) });
  const callsAt = (points) => points.map((point) => point.calls);
  const traces = [
    {
      x: foreseen.flatMap((end) => [end.calls, end.calls, null]),
      y: foreseen.flatMap((end) => [place(end.forecast_low), place(end.forecast_high), null]),
      mode: "lines",
      line: { color: colour("edge"), width: laps.length > 50 ? 1 : 5 },
      legendgroup: "forecast",
      showlegend: false,
      hoverinfo: "skip",
    },
    steps("best so far", callsAt(corners), corners.map((corner) => place(corner.score)), "accent", hover(corners, (corner) => `${scoreText(corner.score, version)} in ${corner.world.name}`)),
    {
      name: "forecast, and its range",
      x: callsAt(foreseen),
      y: foreseen.map((end) => place(end.forecast)),
      mode: "markers",
      marker: { symbol: "diamond-open", size: 7, color: colour("quiet") },
      legendgroup: "forecast",
      ...hover(foreseen, (end) => `forecast of lap ${end.lap}: ${scoreText(end.forecast, version)}`),
    },
    {
      name: "each lap's best",
      x: callsAt(ends),
      y: ends.map((end) => place(end.score)),
      mode: "markers",
      marker: { size: laps.length > 50 ? 5 : 9, color: colour("rival"), symbol: ends.map((end) => (end.isOpen ? "circle-open" : "circle")) },
      ...hover(ends, (end) => `${end.world.name}: ${scoreText(end.score, version)}, ${end.isOpen ? "not finished" : `by ${familyOf(end.policy)}`}`),
    },
  ];
  return { traces, x: { title: "calls of these laps", rangemode: "tozero" }, y: axis };
}

function importsChart(runs, version) {
  const scored = runs.filter((world) => world.best !== null);
  const leader = scored.reduce((best, world) => (world.best > best.best ? world : best), scored[0]);
  const cornersOf = (world) => thinned(world.records, Math.max(2, MOST_CORNERS / runs.length));
  const { axis, place } = scoreAxis(scored.flatMap((world) => cornersOf(world).map((node) => world.scores[node])), version, "best");
  const line = (name, group, tint) => {
    const pointsOf = (world) => [...cornersOf(world).map((node) => [node, node, world]), [world.attempts, world.records.at(-1), world], null];
    const points = group.flatMap(pointsOf);
    const column = (read) => points.map((point) => point && read(...point));
    return steps(name, column((attempt) => attempt), column((_, node, world) => place(world.scores[node])), tint, {
      hoverinfo: "text",
      text: column((_, node, world) => label(`${world.name}: ${scoreText(world.scores[node], version)}`)),
      customdata: column((_, node, world) => [world.index, node]),
    });
  };
  const others = line("other runs", scored.filter((world) => world !== leader), "quiet");
  const traces = [{ ...others, opacity: 0.5, line: { ...others.line, width: 1 } }, line(leader?.name.slice(0, 48), leader ? [leader] : [], "accent")];
  return { traces, x: { title: "attempts", rangemode: "tozero" }, y: axis, showlegend: true };
}

/** Draws into `holder`. A click on a point tells `onpick` its world and node. */
function showProgress(holder, onpick) {
  const views = [];
  for (const version of versions) {
    const own = worlds.filter((world) => world.version === version);
    const [runs, laps] = [own.filter((world) => !world.lap), own.filter((world) => world.lap)];
    const suffix = versions.length > 1 ? `, version ${version}` : "";
    if (runs.length) views.push([`Imported runs${suffix}`, () => importsChart(runs, version)]);
    if (laps.length) views.push([`Laps${suffix}`, () => lapsChart(laps, version)]);
  }
  if (!views.length) return;
  let [chosen, redraw] = [views.length - 1, null];
  const choose = (view) => {
    chosen = view;
    redraw();
  };
  const plot = el("div.chart");
  const caveat = versions.length > 1 && " The task was edited, and scores of different versions are never compared.";
  const scope = worlds.some((world) => world.lap) && " Calls before the first lap are left out, and a lap that began again counts only its attempts. The costs below have every call.";
  fill(holder, el("h2", "Best against calls"), chooser("History", views.map(([name]) => name), chosen, choose), plot, el("p.quiet", "Click a point to open its node. Scores far worse than the rest are off the scale.", scope, caveat));
  redraw = chart(plot, () => views[chosen][1](), onpick);
}
