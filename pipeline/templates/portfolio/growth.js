// How the repertoire, the scope and the depth grew.

function againstCalls() {
  const line = (name, part, tint, more) => steps(name, facts.course.map((point) => point.calls), facts.course.map((point) => point[part]), tint, more);
  return {
    traces: [line("within reach", "scope", "accent"), line("validated", "repertoire", "good", { fill: "tozeroy" }), line("depth", "depth", "rival")],
    x: { title: "calls" },
    y: { title: "tasks", rangemode: "tozero" },
  };
}

/** `periods` have a first day, what the repertoire gained and lost, and its size at their end. */
function byPeriod(periods, name, days) {
  const [x, milliseconds] = [periods.map((period) => period.day), days * 86_400_000];
  const bars = (name, y, tint) => ({ type: "bar", name, x, y, width: 0.7 * milliseconds, marker: { color: colour(tint) } });
  const changes = [bars("added", periods.map((period) => period.added), "accent"), bars("lost", periods.map((period) => -period.lost), "bad")];
  const total = steps(`validated by the ${name}'s end`, x, periods.map((period) => period.size), "good", { mode: "lines+markers" });
  const range = [Date.parse(x[0]) - milliseconds, Date.parse(x.at(-1)) + milliseconds];
  return {
    traces: [...changes.filter(({ y }) => y.some(Boolean)), total],
    barmode: "relative",
    x: { title: `${name} (UTC)`, type: "date", tickformat: "%-d %b %Y", range, tickvals: x.length < 8 ? x : undefined },
    y: { title: "tasks", rangemode: "tozero" },
  };
}

function byDepth() {
  const bars = ([state, [name, tint]]) => {
    const levels = groupsOf(tasks.filter((task) => task.state === state), (task) => String(task.level));
    return { type: "bar", name, x: levels.map(([task]) => task.level), y: levels.map((level) => level.length), marker: { color: colour(tint) } };
  };
  const x = { title: "results that lead to the task", dtick: tasks.every((task) => task.level < 16) ? 1 : undefined };
  const y = { title: "tasks", dtick: tasks.length < 12 ? 1 : undefined };
  return { traces: Object.entries(STATES).map(bars).filter((trace) => trace.x.length), x, y, barmode: "stack", showlegend: true };
}

function showGrowth() {
  const periods = facts.growth.length ? [["day", 1], ["week", 7]] : [];
  const views = [["against calls", againstCalls], ...periods.map(([name, days]) => [`by ${name}`, () => byPeriod(facts.growth.filter(({ period }) => period === name), name, days)])];
  const [growth, depth] = [el("div.chart"), el("div.chart")];
  let view = 0;
  const list = chooser("Growth", views.map(([name]) => name), view, (at) => ((view = at), draw()));
  const halves = [el("div", el("div.controls", el("h2", "Growth"), list), growth), el("div", el("div.controls", el("h2", "Tasks by depth")), depth)];
  fill(section("growth", "Growth"), el("div.split", halves));
  const draw = chart(growth, () => views[view][1]());
  chart(depth, byDepth);
}
