// What the log says. Scores are as stored, so higher is better everywhere until `shown` turns one for display.

const blocks = new Map();

function readBlock(id) {
  if (!blocks.has(id)) blocks.set(id, JSON.parse(document.getElementById(id).textContent));
  return blocks.get(id);
}

const facts = readBlock("facts");
const versions = Object.keys(facts.minimize).map(Number);
const latestVersion = versions.at(-1);

/** The places of the scores that are higher than all before them. */
function recordsOf(scores) {
  const records = [];
  scores.forEach((score, place) => {
    if (score !== null && (!records.length || score > scores[records.at(-1)])) records.push(place);
  });
  return records;
}

const worlds = facts.worlds.map((world, index) => {
  const records = recordsOf(world.scores);
  return { ...world, index, records, best: world.scores[records.at(-1)] ?? null, attempts: world.scores.length - 1 };
});
const worldsByName = new Map(worlds.map((world) => [world.name, world]));
const hasScores = worlds.some((world) => world.best !== null);
const lapsByWorld = new Map(facts.laps.map((lap) => [lap.world, lap]));

const shown = (score, version) => (score == null ? null : facts.minimize[version] ? -score : score);
const direction = (version) => (facts.minimize[version] ? "lower is better" : "higher is better");
const familyOf = (policy) => facts.policies[policy]?.family ?? policy.replace(/-[0-9a-f]+$/, "");
