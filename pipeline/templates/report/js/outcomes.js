// The successes and failures of each lap of a task that learns, or is of rollouts.

const { learning } = facts;

/** Wilson's 95% interval for the `share` of `size` attempts. */
function interval(share, size) {
  const spread = 1.96 ** 2 / size;
  const [middle, reach] = [share + spread / 2, Math.sqrt(spread * share * (1 - share) + spread ** 2 / 4)];
  return [Math.max(0, (middle - reach) / (1 + spread)), Math.min(1, (middle + reach) / (1 + spread))];
}

const intervalWords = (share, size) => interval(share, size).map(percent).join(" to ");

/** A lap's iteration is the number of laps that could be learnt from before it. */
const iterations = (learning?.laps ?? []).map(({ world: index, model, outcomes }) => {
  const [world, counts] = [worlds[index], new Map()];
  outcomes.slice(1).forEach((outcome) => counts.set(outcome, (counts.get(outcome) ?? 0) + 1));
  const successes = counts.get("success") ?? 0;
  return { world, model, outcomes, counts, successes, size: world.attempts, share: successes / world.attempts, iteration: world.lap - 1, isOpen: !world.complete };
}).filter(({ size }) => size > 0);

/** The ways to fail that the task has: each one's value among a lap's `outcomes`, its words and its colour. */
function failureKinds() {
  const named = learning.kinds.map((kind, at) => ({ outcome: at, words: failureWords(kind), tint: ["rival", "violet", "bad", "low"][at] }));
  const others = [
    { outcome: "other", words: named.length ? "other failure" : "failure", tint: named.length ? "quiet" : "rival" },
    { outcome: "unscored", words: "no score", tint: "edge" },
  ];
  return [...named, ...others].filter(({ outcome }) => iterations.some(({ counts }) => counts.has(outcome)));
}

const failureWords = (kind) => (["plan", "execution"].includes(kind) ? `wrong ${kind}` : kind);

/** How often a judge would agree with the score by always giving the commoner verdict. */
const fixedAgreement = ({ base_rate: share }) => Math.max(share, 1 - share);

function successRule() {
  const version = iterations.at(-1).world.version;
  if (learning.min_score != null) return `A success scores ${scoreText(learning.min_score, version)} or better.`;
  return facts.rollouts ? `A success scores ${facts.minimize[version] ? "below" : "above"} 0.` : "A success beats the score that it started from.";
}
