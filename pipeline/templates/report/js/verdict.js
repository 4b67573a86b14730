// The top of the page: which strategy does best, and by how much, in plain words.

const policyName = (policy) => el("span", familyOf(policy), { title: policy });

/** The first sentence of a policy's opening comment, with its parameters' values in place of their names. */
function gist(policy) {
  const sql = facts.policies[policy]?.sql ?? "";
  const values = new Map([...sql.matchAll(/^--\s*param\s+(\w+)\s+\w+\s+(\S+)/gm)].map(([, name, value]) => [name, value]));
  const comment = (sql.match(/^(--(?!\s*param\s).*\n)+/)?.[0] ?? "").replace(/^--\s*/gm, "").replaceAll("\n", " ");
  const inWords = (_, name, isShare) => (isShare && values.get(name) <= 1 ? `${percent(values.get(name))} of` : (values.get(name) ?? name) + (isShare ?? ""));
  return comment.match(/^.*?(\.(?= |$)|$)/)[0].replace(/`(\w+)`( of)?/g, inWords).trim();
}

/** Enough digits to tell `a` from `b`. */
function digitsFor(a, b) {
  const ratio = Math.max(Math.abs(a), Math.abs(b)) / Math.abs(a - b);
  return Number.isFinite(ratio) ? Math.max(3, Math.min(12, 2 + Math.ceil(Math.log10(ratio)))) : 7;
}

function forecastWords({ best, low, high }, version) {
  const range = [low, high].map((end) => shown(end, version)).sort((a, b) => a - b);
  const digits = digitsFor(low, high);
  return `${scoreText(best, version, digits)} (four laps in five: ${range.map((end) => figure(end, digits)).join(" to ")})`;
}

function figures(...entries) {
  return el("div.figures", entries.filter(Boolean).map(([value, meaning]) => el("div", el("b", value), el("span.quiet", meaning))));
}

/** The winner's gain in a dream, and its interval, in the objective's own terms. */
function gainWords({ confirmation, aim }) {
  const { low, high } = confirmation.doubt ?? confirmation;
  const amount = (gain) => (aim.anchor && aim.saves_usd ? `$${figure(gain, 2)}` : figure(gain, 2));
  const unit = aim.anchor ? (aim.saves_usd ? "" : " calls") : aim.objective === "best" ? "" : ` of ${aim.objective}`;
  return { gain: amount(confirmation.gain) + unit, interval: `${amount(low)} to ${amount(high)}`, isSure: low > 0 };
}

/** What the dream says of its winner against its incumbent: a headline, and the grounds for it. */
function dreamWords({ dream, choice, candidates }) {
  const [winner, incumbent] = [dream.policy, dream.incumbent].map(familyOf);
  const isRetuned = winner === incumbent;
  const [rival, present] = isRetuned ? [`retuned ${winner}`, "its earlier settings"] : [winner, incumbent];
  const tried = `The dream tried ${counted(candidates, "candidate")} on ${dream.aim.recorded ? "" : "worlds resampled from "}${counted(dream.pool.length, "recorded world")}, at ${counted(dream.budget, "attempt")} each.`;
  if (dream.policy === dream.incumbent) return [`The ${incumbent} strategy is still the best found`, `${tried} None beat ${incumbent}.`];
  if (!dream.confirmation || dream.incumbent_error || dream.incumbent_fault) {
    return [choice.policy === dream.policy ? `The ${rival} strategy takes over from ${present}` : `The ${incumbent} strategy stays`, `${tried} It ${choice.reason}.`];
  }
  const { gain, interval, isSure } = gainWords(dream);
  if (choice.policy === dream.incumbent) {
    return [`No strategy clearly beats ${incumbent}`, `${tried} The lead of the best rival, ${rival}, is ${gain} (90% interval: ${interval}), which is no ground to switch.`];
  }
  const claim = dream.aim.anchor ? `save ${gain} a lap against ${present}, for the same score` : `beat ${present} by ${gain}`;
  const doubt = isSure ? "" : " That includes zero: with so few recorded branches, it may be luck.";
  return [`The ${rival} strategy ${isSure ? "should" : "may"} ${claim}`, `${tried} There ${rival} ${dream.aim.anchor ? "saves" : "gains"} ${gain} against ${present} (90% interval: ${interval}).${doubt}`];
}

/** How the figures of a rematch were come by, and what to hold against them. */
function rematchGrounds({ runs, seeds }, { workers }, borrowed, isClear) {
  const [isSole, imports] = [runs.length === 1, worlds.filter((world) => !world.lap).length];
  const sample = runs.length < imports ? `${count(runs.length)} of your ${count(imports)} runs` : isSole ? "your run" : "your runs";
  const doubt = isSole
    ? "One run is little to go on: a replay knows only what that run found, so it can seldom do better. More runs make the comparison fairer."
    : "The difference is within the luck of so few runs.";
  return [
    `This is an estimate. The strategy was chosen on ${sample}, and then replayed ${counted(seeds, "time")} on ${isSole ? "it" : "each"}`,
    ` with as many attempts, up to ${count(workers)} at once.`,
    ` ${percent(borrowed)} of those were never really made, and borrow the outcomes of similar ones. `,
    !isClear && doubt,
  ];
}

/** The chosen policy against the imported runs themselves. */
function rematchWords(rematch, { dream, choice }, version) {
  const { runs, policies, curves, errors, borrowed } = rematch;
  const player = policies.indexOf(choice.policy);
  const [own, theirs] = [curves[0].at(-1), curves[player + 1].at(-1)];
  const [name, lead, digits] = [familyOf(choice.policy), theirs - own, digitsFor(own, theirs)];
  const [ownText, theirText] = [own, theirs].map((score) => scoreText(score, version, digits));
  const [isSole, isClear] = [runs.length === 1, runs.length > 1 && Math.abs(lead) > 2 * errors[player]];
  const isCut = runs.some((run) => run.attempts < dream.imported?.[worlds[run.world].name]);
  const when = isCut ? ` after ${counted(dream.budget, "attempt")}` : "";
  const record = Math.max(...runs.map((run) => worlds[run.world].best));
  const ahead = runs.filter((run) => run.bests[player + 1] > run.bests[0]).length;
  return {
    isBetter: lead > 0,
    headline:
      lead > 0
        ? `The ${name} strategy ${isClear ? "would" : "might"} have served you better: ${theirText} against your ${ownText}${when}`
        : `The best strategy found, ${name}, would ${lead === 0 ? "have matched" : "not have beaten"} your ${ownText}${when}`,
    tiles: figures(
      [ownText, isSole ? "your run's best score" : "your runs' mean best score"],
      [theirText, `${name}, with as many attempts`],
      lead !== 0 && [el(lead > 0 ? "span.good" : "span", figure(Math.abs(lead), 2)), `${lead > 0 ? "better" : "worse"} with ${name}`],
      !isSole && [`${ahead} of ${runs.length}`, `runs in which ${name} is ahead`],
    ),
    grounds: rematchGrounds(rematch, dream, borrowed[player], isClear),
    warning: theirs > record && `No attempt that it drew on did better than ${scoreText(record, version, digits)}. What lies beyond that is extrapolated, and may not be attainable.`,
  };
}

function drawRematch(element, { policies, curves, runs }, version) {
  const [incumbent, challenger] = policies.map(familyOf);
  const names = [runs.length === 1 ? "your run" : "your runs", incumbent, challenger + (challenger === incumbent ? ", retuned" : "")];
  chart(element, () => {
    // The first few attempts rise so far that they would flatten the rest.
    const { axis, place } = scoreAxis(curves.flatMap((curve) => curve.slice(curve.length / 20)), version, "mean best");
    const last = Math.max(...curves.map((curve) => curve.length));
    const attempts = Array.from({ length: last }, (_, attempt) => attempt);
    const line = (curve, side) => steps(names[side], attempts, attempts.map((at) => place(curve[Math.min(at, curve.length - 1)])), ["ink", "rival", "accent"][side]);
    return { traces: curves.map(line), x: { title: "attempts" }, y: axis, hovermode: "x" };
  });
}

function standingsView({ dream, choice, standings }, version) {
  const role = ({ policy }) => [policy === dream.incumbent && el("span.rival", " incumbent"), policy === choice.policy && el("span.accent", " chosen")];
  const columns = [
    ["<Strategy", (row) => [policyName(row.policy), role(row)]],
    ["Mean best", (row) => (row.value == null ? "failed" : scoreText(row.best, version, 6))],
    !["best", "thrift"].includes(dream.aim.objective) && ["Objective", (row) => figure(row.value, 6)],
    ["Attempts", (row) => count(row.probes)],
    ["Rounds", (row) => count(row.rounds)],
    ["Worlds", (row) => count(row.worlds)],
    ["<What it does", (row) => el("span.quiet.prose", gist(row.policy))],
  ];
  const caveat = "The best settings of each strategy in the dream. One that dropped out of the race early ran on fewer worlds, so its mean is rougher. A winner must also clear a margin when branches are few.";
  return [table(columns, standings), el("p.quiet", caveat)];
}

function showVerdict() {
  const [card, { verdict, rematch }] = [section("verdict"), facts];
  const command = (words) => code(`dreamlog ${words} --task ${shellWord(facts.task)}`);
  if (!hasScores) {
    return fill(card, el("h2", "No attempt has a score"), el("p", "So no strategy can be told from another. A click on a node below shows why it failed."));
  }
  if (!verdict) {
    const advice = worlds.some((world) => world.complete) ? ["Run ", command("dream"), " to replay hundreds of them on this history, and then write this report again."] : "A dream needs a complete world, and the first is still being recorded.";
    return fill(card, el("h2", "No strategies have been compared yet"), el("p", advice));
  }
  const { dream, choice, lap } = verdict;
  const version = worldsByName.get(dream.pool.at(-1)).version;
  const [headline, grounds] = dreamWords(verdict);
  const own = rematch && rematchWords(rematch, verdict, version);
  const words = el(
    "div",
    gist(choice.policy) && el("p", el("b", "What it does. "), gist(choice.policy)),
    own?.warning && el("p", own.warning),
    own && el("p.quiet", own.grounds),
    el(own?.isBetter ? "p.quiet" : "p", lap === 0 && `With no history, dreamlog starts with ${familyOf(dream.incumbent)}. `, grounds),
    !own && choice.forecast && el("p.quiet", `The forecast for lap ${lap + 1} with it is ${forecastWords(choice.forecast, version)}.`),
    verdict.is_stale && el("p", "The history has grown since this dream. ", command("dream"), " brings it up to date."),
    version !== latestVersion && el("p.bad", `This is of version ${version} of the task, which has since been edited.`),
    lap === 0 && !worlds.some((world) => world.lap) && el("p", "To carry on with it, run ", code("dreamlog run --laps 1 --task FOLDER --store STORE"), " with the task's folder and this store."),
  );
  const plot = own && el("div.chart");
  fill(card, el("h2", own ? own.headline : headline), own?.tiles, plot ? el("div.split.even", words, plot) : words, fold("details", "How each strategy did", () => standingsView(verdict, version), own?.isBetter === false));
  if (plot) drawRematch(plot, rematch, version);
}
