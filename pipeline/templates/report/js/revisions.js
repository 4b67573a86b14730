// Each change of policy as a diff, with what was forecast and what came of it.

function outcomeOf({ world: name, forecast, version, lap: after }) {
  const [lap, world] = [lapsByWorld.get(name), worldsByName.get(name)];
  if (!world) return after >= facts.laps.length ? "not run yet" : "never run";
  if (!lap) return `lap ${world.lap} is not finished`;
  const reached = el("b", scoreText(lap.best, world.version));
  if (world.version !== version) return [reached, ", after an edit of the task"];
  if (!forecast) return reached;
  const isBelow = !(lap.best >= forecast.low);
  return [reached, isBelow ? el("span.bad", ", worse than forecast") : el("span.good", lap.best > forecast.high ? ", better than forecast" : ", within the forecast's range")];
}

function revisionView(revision, isOpen) {
  const { lap, from, to, cause, reason, forecast, diff } = revision;
  const change = !from ? familyOf(to) : familyOf(from) === familyOf(to) ? `${familyOf(to)}, retuned` : `${familyOf(from)} → ${familyOf(to)}`;
  const title = [el("b", `For lap ${lap + 1}: ${change}`), el("span.quiet", " · ", forecast && `forecast ${scoreText(forecast.best, revision.version)} · `, "outcome: ", outcomeOf(revision))];
  const authors = { library: "ships with dreamlog", user: "given by you", search: "tuned by a dream", writer: "written by the model" };
  const content = () => [
    pairs([
      ["Revision", [code(to), `, ${authors[facts.policies[to]?.author] ?? "not in the log"}`]],
      ["Why", cause === "given" ? (from ? "it was named with --policy" : "it was the first") : reason + (cause === "pending" ? ". The next select or run puts it into effect" : "")],
      ["Forecast", forecast && forecastWords(forecast, revision.version)],
      ["Outcome", outcomeOf(revision)],
    ]),
    from ? diffView(diff.replace(/^@@.*\n/, "")) : el("pre", facts.policies[to]?.sql),
  ];
  return fold("details.revision", title, content, isOpen);
}

function showRevisions() {
  const { shown: revisions, earlier } = facts.revisions;
  fill(
    section("revisions", "Policies"),
    el("h2", "Policy revisions"),
    el("p.quiet", "A policy is the SQL query behind a strategy. These are its changes, the latest first."),
    revisions.toReversed().map((revision, at) => revisionView(revision, at === 0)),
    earlier > 0 && el("p.quiet", `The views selections and policies have the ${count(earlier)} before these.`),
  );
}
