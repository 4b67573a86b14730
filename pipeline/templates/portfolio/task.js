// One task: where it stands, what it was given and gave, and its results.

const [MOST_LINKS, MOST_RESULTS] = [24, 5];

function taskLinks(some, choose) {
  const links = some.slice(0, MOST_LINKS).flatMap((task, at) => [at > 0 && ", ", link(task.name, () => choose(task))]);
  return some.length > 0 && [links, some.length > MOST_LINKS && ` and ${count(some.length - MOST_LINKS)} more`];
}

function showResult(result) {
  const where = result.world && `Node ${result.node} of ${result.world}, `;
  const error = result.standard_error > 0 && ` ± ${figure(result.standard_error, 2)}`;
  return el(
    "p",
    el("b", `Result ${result.result}: `, figure(result.score, 10), error),
    `, ${result.status}`,
    el("br"),
    el("span.quiet", where, `as of ${moment(result.since)}: ${result.reason}.`),
  );
}

function showTask(panel, task, choose) {
  const [givers, takers] = [[...task.givers.keys()], [...task.takers.keys()]];
  const rows = [
    ["Goal", task.goal == null ? "to beat its seed" : `${task.minimize ? "at most" : "at least"} ${figure(task.goal, 10)}`],
    task.best != null && ["Best", figure(task.best, 10)],
    ["Spent", `${counted(task.laps, "lap")}, ${counted(task.calls, "call")}`],
    ["Family", [task.category, task.boundary, task.source].join(" · ")],
    ["Requires", taskLinks(givers.filter((giver) => task.givers.get(giver) === "declared"), choose)],
    [task.origin === "proposed" ? "Variant of" : "Opened by", taskLinks(task.needs.filter((giver) => task.givers.get(giver) !== "declared"), choose)],
    ["Also offered", taskLinks(givers.filter((giver) => !task.needs.includes(giver)), choose)],
    [task.held ? "Unlocked" : "Leads to", taskLinks(takers.filter((taker) => taker.needs.includes(task)), choose)],
    ["Passed on to", taskLinks(takers.filter((taker) => !taker.needs.includes(task)), choose)],
  ];
  const results = task.results.toSorted((a, b) => b.held - a.held || b.result - a.result);
  const picture = el("div");
  fill(
    panel,
    el("h3", task.name, " ", badge(task.state)),
    task.reason && el("p.quiet", `${task.access === "aside" ? "Set aside" : "Out of reach"}: ${task.reason.replace(/\.$/, "")}.`),
    el("dl", rows.filter((row) => row[1]).map(([name, value]) => [el("dt", name), el("dd", value)])),
    picture,
    results.slice(0, MOST_RESULTS).map(showResult),
    results.length > MOST_RESULTS && el("p.quiet", `And ${counted(results.length - MOST_RESULTS, "earlier result")}.`),
    task.laps > 0 && el("p.quiet", "Its own page: ", code(`dreamlog report --task ${shellWord(task.name)}`)),
  );
  if (task.circles) drawPacking(picture, task.circles);
}
