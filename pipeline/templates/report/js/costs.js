// Calls, tokens and dollars by role, in all and lap by lap.

const COST_PARTS = ["calls", "unanswered", "input_tokens", "output_tokens", "usd", "seconds"];

/** The totals of `rows` for each value of `keyOf`. A part that none of them knows stays unknown. */
function totalsBy(rows, keyOf) {
  const totals = new Map();
  for (const row of rows) {
    const total = totals.get(keyOf(row)) ?? { lap: row.lap, role: row.role, model: row.model };
    COST_PARTS.filter((part) => row[part] != null).forEach((part) => (total[part] = (total[part] ?? 0) + row[part]));
    totals.set(keyOf(row), total);
  }
  return [...totals.values()];
}

function showCosts() {
  const priced = worlds.filter((world) => !world.lap && world.usd != null);
  const imported = priced.map((world) => ({ role: "imported runs", calls: world.attempts, usd: world.usd }));
  const rows = totalsBy([...facts.costs, ...imported], (row) => `${row.role}\n${row.model}`);
  const card = section("costs", "Cost");
  if (!rows.length) return fill(card, el("h2", "Cost by role"), el("p.quiet", "dreamlog has made no calls for this task, and no attempt has a price."));

  const known = (part, title, format) => rows.some((row) => row[part]) && [title, (row) => format(row[part])];
  const columns = [
    ["<Role", (row) => row.role],
    known("model", "<Model", (model) => model),
    ["Calls", (row) => count(row.calls)],
    known("unanswered", "Unanswered", count),
    known("input_tokens", "Tokens in", count),
    known("output_tokens", "Tokens out", count),
    known("seconds", "Time", duration),
    ["Cost", (row) => (row.usd == null ? "no price" : dollars(row.usd))],
  ];
  const total = rows.length > 1 ? totalsBy(rows, () => "").map((all) => ({ ...all, role: el("b", "in all"), model: null })) : [];
  const plot = new Set(facts.costs.map((row) => row.lap)).size > 1 && el("div.chart.short");
  fill(card, el("h2", "Cost by role"), table(columns, [...rows, ...total]), plot);
  if (!plot) return;

  const [part, title] = facts.costs.some((row) => row.usd > 0) ? ["usd", "US dollars"] : ["calls", "calls"];
  const bars = ({ role }, at) => {
    const laps = totalsBy(facts.costs.filter((row) => row.role === role), (row) => row.lap);
    const marker = { color: colour(["accent", "rival", "good", "violet", "quiet"][at % 5]) };
    return { type: "bar", name: label(role), x: laps.map((row) => row.lap), y: laps.map((row) => row[part]), marker };
  };
  const x = { title: "lap", dtick: facts.costs.at(-1).lap < 12 ? 1 : undefined };
  chart(plot, () => ({ traces: totalsBy(facts.costs, (row) => row.role).map(bars), x, y: { title }, barmode: "stack", bargap: 0.5, showlegend: true }));
}
