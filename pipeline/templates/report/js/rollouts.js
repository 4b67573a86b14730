// Plan beside execution for a sample of each model's attempts, and the laps of rollouts attempt by attempt.

/** The field for a node's number reaches the others. */
const MOST_CELLS = 2000;

function sampleView({ world: index, node, success, failure, strips: place }, onpick) {
  const [strips, world] = [readBlock("strips")[place], worlds[index]];
  const outcome = success ? el("b.good", "Success") : el("b.bad", failure ? `Failure: ${failureWords(failure)}` : "Failure");
  const origin = world ? link(`node ${node} of ${world.name}`, () => onpick(index, world.numbers.indexOf(node))) : el("span.quiet", `seed ${node} of its trial`);
  return el("div.sample", el("p", outcome, strips.instruction && [" · ", el("q", strips.instruction)], " · ", origin), stripsView(strips));
}

const samples = (learning?.samples ?? []).filter((sample) => sample.strips != null);

function showSamples(onpick) {
  const models = [...new Set(samples.map((sample) => sample.model))].reverse();
  const nameOf = (model) => (model ?? "no model") + (learning.models.some((revision) => revision.model === model && revision.role === "distilled") ? ", distilled" : "");
  const list = el("div");
  const show = (at) => fill(list, samples.filter((sample) => sample.model === models[at]).map((sample) => sampleView(sample, onpick)));
  const latest = models.indexOf(iterations.at(-1)?.model);
  const first = latest < 0 ? models.length - 1 : latest;
  fill(
    section("samples", "Plans"),
    el("h2", "Plan and execution"),
    el("div.controls", chooser("Model", models.map(nameOf), first, show), el("span.quiet", "A model's first successes, and its first failures of each kind. Frames run from left to right.")),
    list,
  );
  show(first);
}

/** Returns a function that opens a world at a node. */
function showRollouts() {
  const kinds = [{ outcome: "success", words: "success", tint: "good" }, ...failureKinds()];
  const kindOf = new Map(kinds.map((kind) => [kind.outcome, kind]));
  const tinted = (element, tint) => (element.style.setProperty("--tint", `var(--${tint})`), element);
  const [grid, panel, number] = [el("div.cells"), el("div", { id: "node" }), el("input", { type: "number", min: 1, ariaLabel: "Node" })];
  const names = iterations.map(({ world, model, share }) => [world.name, model, percent(share)].filter(Boolean).join(" · "));
  const laps = chooser("Lap", names, 0, (at) => open(iterations[at].world.index));
  let world = null;

  function pick(node) {
    [...grid.children].forEach((cell, at) => (cell.ariaCurrent = at + 1 === node));
    number.value = world.numbers[node];
    fill(panel, nodeView(world, node, pick));
  }

  function open(index, node) {
    const at = iterations.findIndex((lap) => lap.world.index === index);
    const lap = iterations.at(at);
    [world, laps.selectedIndex] = [lap.world, iterations.indexOf(lap)];
    const cell = (outcome, before) => {
      const title = `node ${world.numbers[before + 1]}: ${kindOf.get(outcome).words}`;
      return tinted(el("button", outcome === "success" ? "✓" : "", { title, ariaLabel: title, onclick: () => pick(before + 1) }), kindOf.get(outcome).tint);
    };
    fill(grid, lap.outcomes.slice(1, MOST_CELLS + 1).map(cell));
    pick(at < 0 ? 1 : (node ?? 1));
  }

  number.onchange = () => world.numbers.includes(number.valueAsNumber) && pick(world.numbers.indexOf(number.valueAsNumber));
  const key = kinds.map(({ words, tint }) => el("span.quiet", tinted(el("span.swatch"), tint), words));
  const card = section("rollouts", "Rollouts");
  fill(card, el("h2", "Every rollout"), el("div.controls", laps, el("label", "Node ", number), key), grid, panel);
  open(facts.opening_world, facts.opening_node);
  return (index, node) => {
    open(index, node);
    card.scrollIntoView();
  };
}
