// The revisions of the agent's model, with their data and their trials, and the distilled one beside its parent.

const FILTER_WORDS = { score: "kept by their score", judge: "kept by the judge", none: "unfiltered" };

function fateOf({ role, deployed }) {
  if (role === "distilled") return el("span.accent", "distilled");
  return deployed == null ? "on trial" : deployed ? el("span.good", "deployed") : el("span.bad", "not deployed");
}

function revisionDetails(revision) {
  const { examples, worlds: sources, filter, trials, success, parent_success: before, wins, losses, p_value: chance, version } = revision;
  const beside = (own, parents, format) => own != null && `${format(own)}, and its parent ${format(parents)}`;
  return [
    el("h3", revision.model),
    pairs([
      ["Name", revision.name],
      ["Outcome", revision.reason ? `It ${revision.reason}` : fateOf(revision)],
      ["Data", examples != null && `${counted(examples, "attempt")} of ${counted(sources, "world")}, ${FILTER_WORDS[filter]}`],
      ["Trial", trials > 0 && beside(success, before, (share) => `${percent(share)} (${intervalWords(share, trials)})`)],
      ["Pairs", wins != null && `won ${count(wins)} and lost ${count(losses)} of ${count(trials)}; p = ${figure(chance, 2)} in the test for being worse`],
      ["Mean score", !facts.rollouts && beside(revision.score, revision.parent_score, (score) => scoreText(score, version, 4))],
      ["An attempt took", beside(revision.seconds, revision.parent_seconds, duration)],
      ["Training", revision.training_seconds != null && [duration(revision.training_seconds), revision.usd > 0 && `, ${dollars(revision.usd)}`]],
      ["Files", `${count(revision.bytes)} bytes`],
      ["Note", revision.note],
    ]),
    revision.metrics && metricsView(revision.metrics),
  ];
}

/** The seconds that a rollout takes a distilled policy and its parent, if its trainer timed them. */
function ownTimes(metrics) {
  try {
    const { policy_ms: own, parent_ms: parents } = JSON.parse(metrics);
    return [own / 1000, parents / 1000];
  } catch {
    // It has no metrics, or they were cut to fit the page.
    return [];
  }
}

function distilledView({ model, parent, trials, success, parent_success: before, seconds, parent_seconds: slower, metrics }) {
  const speed = (own, parents, words) => own > 0 && parents > 0 && [`${figure(parents / own, 2)}×`, `its speed ${words}: ${duration(own)}, against ${duration(parents)}`];
  const [own, parents] = ownTimes(metrics);
  return [
    el("h3", `The distilled policy, ${model}`),
    figures(
      [percent(success), `success in ${counted(trials, "attempt")} (${intervalWords(success, trials)})`],
      before > 0 && [percent(success / before), `of the success of ${parent}, which had ${percent(before)} on the same seeds`],
      speed(own, parents, "as its trainer timed it"),
      speed(seconds, slower, "over a whole call"),
    ),
    el("p.quiet", "A whole call includes the agent's start and the loading of its model, which can hide the difference."),
  ];
}

function showModels() {
  const { models, earlier_models: earlier } = learning;
  const tried = (read) => (revision) => (revision.trials ? read(revision) : "–");
  const columns = [
    ["<Revision", (revision) => revision.model],
    ["<Parent", (revision) => revision.parent ?? "–"],
    ["After lap", (revision) => revision.lap || "–"],
    ["Examples", (revision) => count(revision.examples)],
    ["Trial", tried((revision) => percent(revision.success))],
    ["Parent's", tried((revision) => percent(revision.parent_success))],
    ["<Outcome", fateOf],
  ];
  const [panel, list] = [el("div.details"), table(columns, models, (revision) => choosable(() => pick(revision)))];

  function pick(revision) {
    list.querySelectorAll("tbody tr").forEach((row, at) => (row.ariaCurrent = models[at] === revision));
    fill(panel, revisionDetails(revision));
  }

  const distilled = models.findLast(({ role, trials }) => role === "distilled" && trials);
  fill(
    section("models", "Models"),
    el("h2", "Model revisions"),
    el("p.quiet", "Each is trained from its parent, tried beside it on the same fresh seeds, and deployed unless it is worse.", earlier > 0 && ` The view models has the ${count(earlier)} before these.`),
    el("div.split", list, panel),
    distilled && distilledView(distilled),
  );
  pick(models.at(-1));
  list.scrollTop = list.scrollHeight;
}
