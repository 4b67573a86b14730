// Lays out the page from the top down.

function summary() {
  const runs = worlds.filter((world) => !world.lap).length;
  const parts = [
    runs && counted(runs, "imported run"),
    facts.laps.length && counted(facts.laps.length, "lap"),
    counted(sum(worlds.map((world) => world.attempts)), "attempt"),
    versions.length > 1 && `version ${latestVersion}`,
    learning?.models.length && counted(learning.models.length + learning.earlier_models, "model"),
    direction(latestVersion),
    `as of commit ${facts.commit} (${facts.hash}…)`,
  ];
  return parts.filter(Boolean).join(" · ");
}

let openNode = null;
const onpick = (world, node) => openNode(world, node);

function showHistory() {
  const [progress, best] = [el("div"), facts.best && el("div")];
  const isBeside = facts.best?.construction || facts.best?.files.length;
  fill(section("progress", "Progress"), el(isBeside ? "div.split" : "div.stack", progress, best));
  showProgress(progress, onpick);
  if (best) showBest(best, onpick);
}

const troubles = facts.troubles.length && (() => fill(section("troubles"), facts.troubles.map((trouble) => el("p", `Missing from this page: ${trouble}.`))));
const ofModels = [samples.length && (() => showSamples(onpick)), learning?.models.length && showModels, learning?.judges.length && showJudges];
const ofRollouts = [showSuccess, troubles, ...ofModels, iterations.length && (() => (openNode = showRollouts())), showCosts];
const ofSearch = [
  showVerdict,
  troubles,
  hasScores && showHistory,
  learning && showSuccess,
  ...ofModels,
  worlds.length && (() => (openNode = showWorlds())),
  hasScores && facts.duels.length && showPlayer,
  facts.revisions.shown.length && showRevisions,
  showCosts,
];
showPage(summary(), facts.rollouts ? ofRollouts : ofSearch);
