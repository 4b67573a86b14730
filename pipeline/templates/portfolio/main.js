// Lays out the page from the top down.

function showStanding() {
  const { scope, depth, calls } = facts.course.at(-1);
  const tile = (value, name) => el("div", el("b", value), el("span.quiet", name));
  const aside = tasks.filter((task) => task.access === "aside");
  const lost = facts.results.filter((result) => result.status === "invalidated").length;
  fill(
    section("verdict"),
    el("h2", `${count(validated.length)} of ${counted(tasks.length, "task")} ${validated.length === 1 ? "has" : "have"} a validated result`),
    el(
      "div.figures",
      tile(count(validated.length), "in the repertoire"),
      tile(`${count(facts.course[0].scope)} → ${count(scope)}`, "tasks within reach"),
      tile(percent(facts.diversity?.diversity ?? 0), "of families covered"),
      tile(count(depth), "results deep"),
      tile(count(calls), "calls"),
    ),
    lost > 0 && el("p.quiet", `${counted(lost, "other result")} did not hold when evaluated again.`),
    aside.length > 0 && el("p.bad", `${counted(aside.length, "task")} had to be set aside. The first is ${aside[0].name}: ${aside[0].reason}.`),
    facts.troubles.map((trouble) => el("p.bad", `Missing from this page: ${trouble}.`)),
  );
}

function showLearning() {
  const [priority, families] = [el("div"), el("div", { id: "families" })];
  fill(section("priority", "Priority and diversity"), el("div.split.even", priority, families));
  showPriority(priority);
  showDiversity(families);
}

let chooseTask = null;
const summary = ["a portfolio", counted(sum(tasks.map((task) => task.laps)), "lap"), `as of commit ${facts.commit} (${facts.hash}…)`];
const details = [() => (chooseTask = showGraph()), showGrowth, () => showRepertoire(chooseTask), showLearning];
showPage(summary.join(" · "), [showStanding, ...(tasks.length ? details : [])]);
