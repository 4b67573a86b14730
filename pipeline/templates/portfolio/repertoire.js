// The repertoire, and the families that it covers.

const BOUNDARIES = ["direct", "environmental", "temporal", "thinking"];
const MOST_ROWS = 200;

function groupsOf(some, keyOf) {
  const groups = new Map();
  some.forEach((task) => groups.get(keyOf(task))?.push(task) ?? groups.set(keyOf(task), [task]));
  return [...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })).map(([, group]) => group);
}

function showDiversity(holder) {
  const cell = (boundary) => (group) => {
    const family = group.filter((task) => task.boundary === boundary);
    const held = family.filter((task) => task.held).length;
    return family.length ? el(`span.badge.${held ? "validated" : "locked"}`, `${count(held)} of ${count(family.length)}`) : "";
  };
  const columns = [
    ["<Category", ([task]) => task.category],
    ["<Source", ([task]) => task.source],
    ...BOUNDARIES.filter((boundary) => tasks.some((task) => task.boundary === boundary)).map((boundary) => [boundary, cell(boundary)]),
  ];
  fill(
    holder,
    el("div.controls", el("h2", `Diversity: ${percent(facts.diversity.diversity)}`)),
    el("p.quiet", `${count(facts.diversity.covered)} of ${count(facts.diversity.combinations)} families have a validated result, and its tasks fall in ${count(facts.diversity.families)}. A family is a category, a boundary and a source. Each cell counts a family's validated tasks.`),
    table(columns, groupsOf(tasks, (task) => JSON.stringify([task.category, task.source]))),
  );
}

function showRepertoire(choose) {
  const byName = groupsOf(tasks, (task) => task.name).flat();
  const columns = [
    ["<Task", (task) => task.name],
    ["<State", (task) => badge(task.state)],
    ["Score", (task) => figure(task.held?.score ?? task.best)],
    ["Goal", (task) => figure(task.goal)],
    ["Depth", (task) => (task.access === "locked" ? "–" : count(task.depth))],
    ["Unlocked", (task) => (task.held ? count([...task.takers.keys()].filter((taker) => taker.needs.includes(task) && taker.access !== "locked").length) : "–")],
    ["Laps", (task) => count(task.laps)],
    ["Calls", (task) => count(task.calls)],
    ["Priority", (task) => (task.access === "reachable" && !task.held ? figure(task.priority, 2) : "–")],
    ["<Evidence, or obstacle", (task) => task.reason ?? task.held?.reason ?? task.results.at(-1)?.reason ?? ""],
  ];
  const groups = Object.keys(STATES).map((state) => [STATES[state][0], byName.filter((task) => task.state === state)]);
  const lists = [["all", byName], ...groups.filter(([, some]) => some.length && some.length < tasks.length)];
  const holder = el("div");
  const dress = (task) => choosable(() => choose(task));
  const list = (some, most = MOST_ROWS) =>
    fill(holder, table(columns, some.slice(0, most), dress), some.length > most && link(`Show all ${count(some.length)}`, () => list(some, Infinity)));
  const thumbnail = (task) => {
    const button = el(`button.${task.state}`, { onclick: () => choose(task) });
    drawPacking(button, task.circles);
    return el("div", button, task.name);
  };
  const pictured = byName.filter((task) => task.circles);
  const labels = lists.map(([name, some]) => `${name} (${count(some.length)})`);
  fill(
    section("repertoire", "Repertoire"),
    el("h2", "The repertoire"),
    pictured.length > 0 && el("div.gallery", pictured.map(thumbnail)),
    el("div.controls", chooser("Tasks to list", labels, 0, (at) => list(lists[at][1]))),
    holder,
  );
  list(byName);
}
