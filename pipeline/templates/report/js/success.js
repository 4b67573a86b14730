// Success at each iteration, and the kinds of failure.

const shareAxis = (title) => ({ title, tickformat: ".0%", range: [-0.03, 1.03] });

function iterationAxis(laps) {
  return { title: "iteration", dtick: laps.length < 15 ? 1 : undefined, showgrid: false };
}

function successChart(laps, revisions) {
  const series = (name, points, shift, tint, symbol, more) => ({
    name,
    x: points.map((point) => point.iteration + shift),
    y: points.map((point) => point.share),
    error_y: {
      array: points.map(({ share, size }) => interval(share, size)[1] - share),
      arrayminus: points.map(({ share, size }) => share - interval(share, size)[0]),
      color: colour(tint),
      thickness: 1,
      width: laps.length > 30 ? 0 : 3,
    },
    mode: "markers",
    marker: { color: colour(tint), size: laps.length > 30 ? 5 : 9, symbol },
    hoverinfo: "text",
    text: points.map(({ words, share, size }) => label(`${words}: ${percent(share)} of ${count(size)} (${intervalWords(share, size)})`)),
    ...more,
  });
  const made = laps.map((lap) => ({ ...lap, words: [lap.world.name, lap.model].filter(Boolean).join(", ") }));
  const tried = (keep) => revisions.filter((revision) => revision.trials && keep(revision)).map(({ model, lap, success, trials }) => ({ words: `trial of ${model}`, iteration: lap, share: success, size: trials }));
  const traces = [
    series("laps", made, 0, "accent", made.map(({ isOpen }) => (isOpen ? "circle-open" : "circle")), { mode: "lines+markers", line: { color: colour("accent"), width: 2 } }),
    series("trials", tried(({ role, deployed }) => role === "learnt" && deployed !== false), 0.12, "quiet", "diamond-open"),
    series("refused", tried(({ role, deployed }) => role === "learnt" && deployed === false), 0.12, "bad", "x"),
    series("distilled", tried(({ role }) => role === "distilled"), 0.24, "good", "square"),
  ];
  return { traces: traces.filter((trace) => trace.x.length), x: iterationAxis(laps), y: shareAxis("success"), showlegend: true };
}

function failuresChart(laps) {
  const bars = ({ outcome, words, tint }) => ({
    type: "bar",
    name: label(words),
    x: laps.map((lap) => lap.iteration),
    y: laps.map(({ counts, size }) => (counts.get(outcome) ?? 0) / size),
    marker: { color: colour(tint) },
    hoverinfo: "text",
    hovertext: laps.map(({ counts, size }) => label(`${words}: ${count(counts.get(outcome) ?? 0)} of ${count(size)}`)),
  });
  return { traces: failureKinds().map(bars), x: iterationAxis(laps), y: shareAxis("failures, of all attempts"), barmode: "stack", bargap: 0.45, showlegend: true };
}

/** It speaks of a change only if the two rates differ by more than twice their standard error. */
function successHeadline(first, last) {
  if (first === last) return `${percent(last.share)} of ${counted(last.size, "attempt")} succeeded`;
  const pooled = (first.successes + last.successes) / (first.size + last.size);
  const isClear = Math.abs(last.share - first.share) > 2 * Math.sqrt(pooled * (1 - pooled) * (1 / first.size + 1 / last.size));
  const verb = !isClear ? "went" : last.share > first.share ? "rose" : "fell";
  const span = counted(last.iteration - first.iteration, "iteration");
  return `Success ${verb} from ${percent(first.share)} to ${percent(last.share)} in ${span}${isClear ? "" : ", which may be luck"}`;
}

function iterationsTable(laps) {
  const scoresOf = ({ world }) => world.scores.slice(1).filter((score) => score !== null);
  const isBinary = laps.every((lap) => scoresOf(lap).every((score) => score === 0 || score === 1));
  const meanScore = (lap) => (scoresOf(lap).length ? scoreText(sum(scoresOf(lap)) / scoresOf(lap).length, lap.world.version, 4) : "–");
  const columns = [
    ["Iteration", (lap) => lap.iteration],
    ["<World", ({ world, isOpen }) => [world.name, isOpen && " (not finished)"]],
    learning.models.length && ["<Model", (lap) => lap.model],
    versions.length > 1 && ["Version", (lap) => lap.world.version],
    ["Attempts", (lap) => count(lap.size)],
    ["Success", (lap) => percent(lap.share)],
    ["95% interval", ({ share, size }) => intervalWords(share, size)],
    !isBinary && ["Mean score", meanScore],
    ...failureKinds().map(({ outcome, words }) => [` ${words}`, ({ counts }) => count(counts.get(outcome) ?? 0)]),
  ];
  return table(columns, laps);
}

function showSuccess() {
  const card = section("success", "Success");
  if (!iterations.length) return fill(card, el("h2", "No attempt has been made yet"));
  const { version } = iterations.at(-1).world;
  const laps = iterations.filter((lap) => lap.world.version === version);
  const finished = laps.some((lap) => !lap.isOpen) ? laps.filter((lap) => !lap.isOpen) : laps;
  const [first, last] = [finished[0], finished.at(-1)];
  const revisions = learning.models.filter((revision) => revision.version === version);
  const rate = ({ share, size, world, model }) => [percent(share), `${model ?? world.name}, in ${counted(size, "attempt")} (${intervalWords(share, size)})`];
  const [distilled, judge] = [revisions.findLast(({ role, trials }) => role === "distilled" && trials), learning.judges[0]];
  const tiles = figures(
    first !== last && rate(first),
    rate(last),
    distilled && [percent(distilled.success), `distilled, against its parent's ${percent(distilled.parent_success)}`],
    judge && [percent(judge.agreement), `the judge's agreement; one fixed answer has ${percent(fixedAgreement(judge))}`],
  );
  const [plot, split] = [el("div.chart"), learning.kinds.length > 0 && el("div.chart")];
  fill(
    card,
    el("h2", successHeadline(first, last)),
    tiles,
    split ? el("div.split", plot, split) : plot,
    el(
      "p.quiet",
      `${successRule()} Iteration 0 is the first lap. Whiskers and brackets are 95% intervals.`,
      revisions.some(({ trials }) => trials) && " A trial is a new revision's test, on seeds that no lap has.",
      split && [" Failures are split by the evaluator's metric ", code("failure"), "."],
      laps.length < iterations.length && ` The task was edited, and only version ${version} is drawn.`,
    ),
    fold("details", "Lap by lap", () => iterationsTable(iterations)),
  );
  chart(plot, () => successChart(laps, revisions));
  if (split) chart(split, () => failuresChart(laps));
}
