// What the log says of a portfolio. Scores and goals are as each task's users know them.

const facts = JSON.parse(document.getElementById("facts").textContent);
const tasks = facts.tasks.map((task) => ({ ...task, results: [], givers: new Map(), takers: new Map() }));
const tasksByName = new Map(tasks.map((task) => [task.name, task]));

/** Each state's name, what it means, and its colour. */
const STATES = {
  validated: ["validated", "good"],
  tentative: ["tentative", "rival"],
  open: ["within reach", "accent"],
  locked: ["out of reach", "edge"],
  aside: ["set aside", "bad"],
};

function connect(from, to, how) {
  if (!from || to.givers.get(from) === "declared") return;
  to.givers.set(from, how);
  from.takers.set(to, how);
}

for (const result of facts.results) tasksByName.get(result.subject).results.push(result);
for (const task of tasks) {
  task.held = task.results.find((result) => result.held);
  const isTried = task.results.some((result) => result.status === "tentative" && result.due != null);
  const reached = isTried ? "tentative" : "open";
  task.state = task.held ? "validated" : ({ reachable: reached, aside: "aside" }[task.access] ?? "locked");
  task.requires.forEach((name) => connect(tasksByName.get(name), task, "declared"));
  task.unlocks.forEach(({ result, how }) => connect(tasksByName.get(facts.results[result - 1].subject), task, how));
}

const validated = tasks.filter((task) => task.held);
const moment = (seconds) => `${new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const badge = (state) => el(`span.badge.${state}`, STATES[state][0]);
