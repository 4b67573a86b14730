// The tasks as a forest, and which of them have room to be drawn. Nothing here recurses, as a chain may be very long.

const ROWS = 21;

/** The parent of the tasks that need no other. */
const ground = { children: [], level: -1 };

/** What a task cannot do without: those that it requires, and the one that first opened it. */
function needsOf(task) {
  const opener = task.origin !== "declared" && [...task.givers].find(([, how]) => how !== "declared")?.[0];
  return [...new Set([...task.requires.map((name) => tasksByName.get(name)), opener])].filter(Boolean);
}

/** Hangs each task under the deepest that it needs, and counts the states of all that hang under it. */
function plant() {
  for (const task of tasks) Object.assign(task, { children: [], needs: needsOf(task), parent: ground, level: 0, size: 1, tally: { [task.state]: 1 } });
  const unmet = new Map(tasks.map((task) => [task, task.needs.length]));
  const order = tasks.filter((task) => !task.needs.length);
  for (const task of order) {
    for (const taker of task.takers.keys()) {
      if (!taker.needs.includes(task)) continue;
      Object.assign(taker, { parent: task, level: task.level + 1 });
      unmet.set(taker, unmet.get(taker) - 1);
      if (!unmet.get(taker)) order.push(taker);
    }
  }
  for (const task of [...tasks.filter((task) => unmet.get(task)), ...order.reverse()]) {
    if (task.parent === ground) continue;
    task.parent.size += task.size;
    addTally(task.parent.tally, task.tally);
  }
  tasks.forEach((task) => task.parent.children.push(task));
}

function addTally(total, more) {
  Object.entries(more).forEach(([state, number]) => (total[state] = (total[state] ?? 0) + number));
  return total;
}

const largestFirst = (some) => some.toSorted((a, b) => b.size - a.size);

/** The tasks that lead to the most others, as many as fit in `ROWS`. The rest of a task's children share one row. */
function firstSight() {
  const [drawn, folded] = [new Set([ground]), new Map([ground, ...tasks].map((task) => [task, task.children.length]))];
  let rows = 1;
  for (const task of largestFirst(tasks)) {
    const more = folded.get(task.parent) > 1 ? 1 : 0;
    if (!drawn.has(task.parent) || rows + more > ROWS) continue;
    drawn.add(task);
    folded.set(task.parent, folded.get(task.parent) - 1);
    rows += more;
  }
  return drawn;
}

/** A box for each of the `drawn` tasks and for each fold, with its level and its row. */
function layOut(drawn) {
  const [boxes, waiting] = [[], [{ task: ground }]];
  let rows = 0;
  while (waiting.length) {
    const box = waiting.pop();
    const children = box.task?.children ?? [];
    const folded = children.filter((child) => !drawn.has(child));
    const inside = [...children.filter((child) => drawn.has(child)).map((task) => ({ task })), ...(folded.length ? [{ folded }] : [])];
    box.inside = inside.map((child) => Object.assign(child, { from: box, level: box.task.level + 1 }));
    if (!inside.length) box.row = rows++;
    boxes.push(box);
    inside.toReversed().forEach((child) => waiting.push(child));
  }
  for (const box of boxes.toReversed()) box.row ??= (box.inside[0].row + box.inside.at(-1).row) / 2;
  return { boxes: boxes.slice(1), rows };
}

plant();
