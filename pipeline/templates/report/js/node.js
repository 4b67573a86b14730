// What a click on a node shows.

function outcomeWords(world, node) {
  if (world.scores[node] !== null) return scoreText(world.scores[node], world.version);
  return world.failures.includes(node) ? "failed" : "not scored";
}

function pairs(entries) {
  return el("dl", entries.filter(([, value]) => value != null && value !== false).map(([name, value]) => [el("dt", name), el("dd", value)]));
}

function metricsView(json) {
  try {
    const text = (value) => (typeof value === "number" ? figure(value) : typeof value === "string" ? value : JSON.stringify(value));
    return pairs(Object.entries(JSON.parse(json)).map(([name, value]) => [name, text(value)]));
  } catch {
    // It was cut to fit the page.
    return el("pre", json);
  }
}

function changeView(world, node, diff) {
  if (typeof diff === "number") return diffView(readBlock("diffs")[diff]);
  if (diff === "unchanged") return el("p.quiet", "The program is the same as the one that it started from.");
  if (diff === "unreadable") return el("p.bad", "The program could not be read from the store.");
  if (diff !== "left_out") return el("p.quiet", "The log holds no program for this node.");
  const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
  const query = `SELECT blob(blob) FROM nodes WHERE task = ${quoted(facts.task)} AND world = ${quoted(world.name)} AND node = ${world.numbers[node]}`;
  const focus = worlds.length > 1 && facts.opening_world !== world.index && [code(`--world ${shellWord(world.name)}`), " puts this world's in first, and "];
  return [
    el("p.quiet", `It did not fit in this page's ${facts.diff_budget.megabytes} MB of diffs. For `, code("dreamlog report"), ", ", focus, code("--diff-mb"), " makes more room. In ", code("dreamlog sql"), ", this gives the program:"),
    el("pre", query),
  ];
}

function nodeView(world, node, onpick) {
  const remarks = readBlock(`remarks-${world.index}`)[node];
  const [score, parent] = [world.scores[node], world.parents[node]];
  const lead = score !== null && parent !== null && world.scores[parent] !== null ? score - world.scores[parent] : null;
  const comparison = lead === 0 ? " the same as its parent" : lead !== null && ` ${figure(Math.abs(lead), 3)} ${lead > 0 ? "better" : "worse"} than its parent`;
  const part = (title, text, view = (words) => el("pre", words)) => text && [el("h3", title), view(text)];
  return [
    el("h3", `${parent === null ? "The root" : `Node ${world.numbers[node]}`} of ${world.name}`),
    picturesView(world, node, remarks.pictures),
    pairs([
      ["Score", score !== null && [el("b", scoreText(score, world.version, 12)), el(lead > 0 ? "span.good" : "span.quiet", comparison)]],
      ["Outcome", score === null && (remarks.fail_class == null ? "not scored" : el("b.bad", `failed: ${remarks.fail_class}`))],
      ["Judge", remarks.verdict],
      ["Parent", parent !== null && !facts.rollouts && link(`node ${world.numbers[parent]} (${outcomeWords(world, parent)})`, () => onpick(parent))],
      ["Round", !facts.rollouts && remarks.round],
      ["Id", remarks.name],
      ["Cost", remarks.usd != null && dollars(remarks.usd)],
      ["Time", remarks.seconds != null && duration(remarks.seconds)],
    ]),
    part("Note", remarks.note),
    part("Error", remarks.error),
    part("Feedback", remarks.feedback),
    part("Metrics", remarks.metrics, metricsView),
    [remarks.note, remarks.error, remarks.feedback, remarks.metrics, remarks.verdict].some((text) => text?.includes(" bytes left out …]")) &&
      el("p.quiet", "Long texts are cut to fit the page. The view ", code("nodes"), " has all that was logged."),
    facts.diff_budget.programs > 0 && [el("h3", parent === null ? "Program" : "Diff"), changeView(world, node, remarks.diff)],
  ];
}
