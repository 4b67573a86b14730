// The list of worlds, the chosen one's tree, and the chosen node.

function layoutByDepth({ parents }) {
  const xs = [];
  parents.forEach((parent) => xs.push(parent === null ? 0 : xs[parent] + 1));
  return { xs, ys: lanes(parents), width: xs.reduce((most, depth) => Math.max(most, depth), 1), xTitle: "depth" };
}

/** Failures, and scores that are off the scale, lie along the worse edge. */
function layoutByScore({ numbers, scores, version }) {
  const { low, high } = usefulRange(scores, 0.4);
  const fall = (score) => (score === null ? 1 : Math.min(1, (high - score) / (high - low)));
  const [ys, ends] = facts.minimize[version] ? [scores.map((score) => 1 - fall(score)), [-low, -high]] : [scores.map(fall), [high, low]];
  return { xs: numbers, ys, width: numbers.at(-1) || 1, xTitle: "attempt", yRange: ends };
}

/** The node that an arrow key leads to. */
function neighbour({ parents }, node, key) {
  const found = {
    ArrowLeft: () => parents[node] ?? -1,
    ArrowRight: () => parents.indexOf(node),
    ArrowUp: () => parents.lastIndexOf(parents[node], Math.max(0, node - 1)),
    ArrowDown: () => parents.indexOf(parents[node], node + 1),
  }[key]?.();
  return found < 0 ? node : found;
}

function worldsTable(onpick) {
  const [hasLaps, hasCosts] = [worlds.some((world) => world.lap), worlds.some((world) => world.usd > 0)];
  const origin = (world) => {
    const lap = lapsByWorld.get(world.name);
    return lap ? familyOf(lap.policy) : world.lap ? "not finished" : "imported";
  };
  const columns = [
    ["<World", (world) => el("span", world.name, { title: world.name })],
    hasLaps && ["<Policy", origin],
    versions.length > 1 && ["Version", (world) => world.version],
    ["Best", (world) => scoreText(world.best, world.version)],
    hasLaps && ["Forecast", (world) => scoreText(lapsByWorld.get(world.name)?.forecast, world.version)],
    ["Attempts", (world) => count(world.attempts)],
    ["Failed", (world) => count(world.failures.length)],
    hasCosts && ["Cost", (world) => dollars(world.usd)],
  ];
  return table(columns, worlds, (world) => choosable(() => onpick(world.index)));
}

/** Returns a function that opens a world, by default at its best node. */
function showWorlds() {
  const layouts = [layoutByDepth, layoutByScore];
  let [world, layout] = [null, 0];
  const view = new TreeView((node) => `node ${world.numbers[node]}: ${outcomeWords(world, node)}`, pick);
  const [panel, list] = [el("div", { id: "node" }), worldsTable(open)];
  const number = el("input", { type: "number", min: 0, ariaLabel: "Node" });

  function pick(node) {
    view.select(node);
    number.value = world.numbers[node];
    fill(panel, nodeView(world, node, pick));
    panel.scrollTop = 0;
  }

  function open(index, node = worlds[index].records.at(-1) ?? 0) {
    world = worlds[index];
    const rows = [...list.querySelectorAll("tbody tr")];
    rows.forEach((row, at) => (row.ariaCurrent = at === index));
    const [row, box] = [rows[index], list].map((element) => element.getBoundingClientRect());
    if (row.top < box.top + row.height || row.bottom > box.bottom) list.scrollTop += row.top - box.top - box.height / 2;
    const { parents, scores, failures } = world;
    view.show({ parents, scores, shadeOf: shadeByRank(scores), failed: new Set(failures), hollow: new Set(), ...layouts[layout](world) });
    pick(node);
  }

  number.onchange = () => world.numbers.includes(number.valueAsNumber) && pick(world.numbers.indexOf(number.valueAsNumber));
  Object.assign(view.element, { tabIndex: 0, role: "application", ariaLabel: "The world's tree. Arrow keys move between nodes." });
  view.element.onkeydown = (event) => {
    const node = neighbour(world, view.selected, event.key);
    if (node === undefined) return;
    event.preventDefault();
    pick(node);
  };
  const relay = (chosen) => {
    layout = chosen;
    open(world.index, view.selected);
  };
  const controls = el(
    "div.controls",
    chooser("Layout", ["Tree by depth", "Score by attempt"], layout, relay),
    el("label", "Node ", number),
    el("button", "Best", { onclick: () => pick(world.records.at(-1) ?? 0) }),
    el("button", "+", { ariaLabel: "Zoom in", onclick: () => view.zoom(2) }),
    el("button", "−", { ariaLabel: "Zoom out", onclick: () => view.zoom(1 / 2) }),
  );
  const { programs, held, megabytes } = facts.diff_budget;
  const card = section("worlds", "Worlds");
  fill(
    card,
    el("h2", "Worlds"),
    el("p.quiet", "A world is one run's tree of attempts. Click a node, or use the arrow keys. Ctrl and the wheel zoom, and dragging pans."),
    list,
    el("div.split", el("div", controls, view.element, treeKey(" · ", el("b.rival", "—"), " the way to the chosen node")), panel),
    held < programs && el("p.quiet", `This page holds the diffs of ${count(held)} of ${counted(programs, "program")}, in ${megabytes} MB, beginning with the way to each world's best. `, code("--world NAME"), " or ", code("--diff-mb"), " brings in others."),
  );
  const first = facts.opening_world ?? facts.best?.world ?? worlds.length - 1;
  open(first, facts.opening_node ?? (first === facts.best?.world ? facts.best.node : undefined));
  return (index, node) => {
    open(index, node);
    card.scrollIntoView();
  };
}
