// How the priority's weights moved.

const TINTS = ["accent", "rival", "good", "bad", "middle", "ink"];
const CUES = { shared: "shared weights", category: "weights of each category", source: "weights of each source", boundary: "weights of each boundary" };

function weightLines(cue) {
  const reach = (weight) => Math.max(...weight.values.map(Math.abs));
  const weights = facts.weights.filter((weight) => weight.cue === cue).sort((a, b) => reach(b) - reach(a));
  const line = ({ name, choices, values }, at) => steps(name, [...choices, facts.choices], [...values, values.at(-1)], TINTS[at]);
  const title = weights.length > TINTS.length ? `the ${TINTS.length} largest of ${count(weights.length)} weights` : "weight, added to the prior";
  return { traces: weights.slice(0, TINTS.length).map(line), x: { title: "choices" }, y: { title, zeroline: true, zerolinecolor: colour("edge") }, showlegend: true };
}

function showPriority(holder) {
  const how = facts.chooser === "learned"
    ? `A positive weight favours a task. ${count(facts.random_choices)} of ${counted(facts.choices, "choice")} were random.`
    : ["These weights were learnt but not used, as ", code("explore.chooser"), ` is ${facts.chooser}.`];
  if (!facts.weights.length) return fill(holder, el("h2", "The priority"), el("p.quiet", "No lap has been credited yet."));
  const [plot, cues] = [el("div.chart"), Object.keys(CUES)];
  let cue = cues[0];
  const list = chooser("Weights", cues.map((cue) => CUES[cue]), 0, (at) => ((cue = cues[at]), draw()));
  fill(holder, el("div.controls", el("h2", "The priority"), list), el("p.quiet", how), plot);
  const draw = chart(plot, () => weightLines(cue));
}
