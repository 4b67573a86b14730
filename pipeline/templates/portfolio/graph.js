// What each result unlocked, from left to right. Every box keeps its label, and what has no room is folded.

const [BOX, LETTER, LONGEST_LABEL, UNFOLDED_AT_ONCE] = [21, 6.7, 22, 12];
/** The least and the most pixels from row to row, and between columns. A small graph spreads out. */
const [PITCHES, GAPS, USUAL_HEIGHT] = [[27, 64], [24, 90], 400];
const within = ([least, most], value) => Math.min(Math.max(value, least), most);

/** What all the names begin with, up to a separator. The boxes leave it out. */
const prefix = tasks.length < 2 ? "" : tasks.reduce((shared, { name }) => {
  while (!name.slice(0, -1).startsWith(shared)) shared = shared.replace(/[^-_]*[-_]$/, "");
  return shared;
}, tasks[0].name.replace(/[^-_]*$/, ""));

const shortened = (name) => ([...name].length > LONGEST_LABEL ? `${[...name].slice(0, 9).join("")}…${[...name].slice(-12).join("")}` : name);
const sizeOf = (box) => sum(box.folded.map((task) => task.size));
const caption = (box) => (box.task ? shortened(box.task.name.slice(prefix.length)) : `+ ${count(sizeOf(box))} more`);

/** Gives each box its place in pixels, to fill the `room` across if it can, and returns the size of all. */
function place(boxes, rows, room) {
  const widths = [];
  boxes.forEach((box) => (widths[box.level] = Math.max(widths[box.level] ?? 0, 14 + LETTER * caption(box).length)));
  const [gap, pitch] = [within(GAPS, (room - 44 - sum(widths)) / (widths.length - 1 || 1)), within(PITCHES, USUAL_HEIGHT / rows)];
  const lefts = [12];
  widths.forEach((width, level) => lefts.push(lefts[level] + width + gap));
  boxes.forEach((box) => Object.assign(box, { x: lefts[box.level], width: widths[box.level], y: 8 + pitch * (box.row + 0.5) }));
  return { width: lefts.at(-1) - gap + 16, height: 16 + pitch * rows };
}

function drawEdge(from, to, classes) {
  const isBack = to.x < from.x;
  const [start, end] = [isBack ? from.x : from.x + from.width, to.x > from.x ? to.x : to.x + to.width];
  const bends = from.x === to.x ? [start + 18, start + 18] : [(start + end) / 2, (start + end) / 2];
  return shape("path", { class: `edge ${classes}`, d: `M${start},${from.y}C${bends[0]},${from.y} ${bends[1]},${to.y} ${end},${to.y}` });
}

/** A fold has a bar of the states of the tasks in it. */
function drawTally(box) {
  const tally = box.folded.reduce((total, task) => addTally(total, task.tally), {});
  let x = 0;
  return Object.keys(STATES).filter((state) => tally[state]).map((state) => {
    const width = (box.width * tally[state]) / sizeOf(box);
    const bar = { class: `share ${state}`, x: (x += width) - width, y: BOX - 4, width, height: 4 };
    return shape("rect", bar, shape("title", {}, `${count(tally[state])} ${STATES[state][0]}`));
  });
}

function drawBox(box, isChosen, onclick) {
  const title = box.task ? `${box.task.name}: ${STATES[box.task.state][0]}` : "Unfold";
  const classes = `box ${box.task?.state ?? "folded"}${isChosen ? " chosen" : ""}`;
  const group = shape(
    "g",
    { class: classes, transform: `translate(${box.x},${box.y - BOX / 2})`, role: "button" },
    shape("title", {}, title),
    shape("rect", { width: box.width, height: BOX, rx: box.task ? 6 : 2 }),
    ...(box.task ? [] : drawTally(box)),
    shape("text", { x: box.width / 2, y: box.task ? 14.5 : 13 }, caption(box)),
  );
  return Object.assign(group, choosable(onclick));
}

/** Returns a function that chooses a task. */
function showGraph() {
  let [drawn, chosen] = [firstSight(), null];
  const [frame, panel] = [el("div.graph"), el("div", { id: "task" })];

  function draw() {
    const { boxes, rows } = layOut(drawn);
    const [size, boxOf] = [place(boxes, rows, frame.clientWidth), new Map(boxes.map((box) => [box.task, box]))];
    const way = new Set();
    for (let task = chosen; task && task !== ground; task = task.parent) way.add(task);
    const edges = boxes.filter((box) => box.task).flatMap((box) => [...box.task.givers].flatMap(([giver, how]) => {
      const [isNeeded, touches] = [box.task.needs.includes(giver), giver === chosen || box.task === chosen];
      const isLit = touches || (way.has(box.task) && giver === box.task.parent);
      // Lines to second requirements would cross the whole of a large graph.
      const isWanted = giver === box.task.parent || touches || (isNeeded && tasks.length <= 60);
      const classes = [isNeeded ? how : "later", isLit && "lit"].filter(Boolean).join(" ");
      return isWanted && boxOf.has(giver) ? [drawEdge(boxOf.get(giver), box, classes)] : [];
    }));
    const toFolds = boxes.filter((box) => box.folded && box.level).map((box) => drawEdge(box.from, box, ""));
    const unfold = (box) => () => (largestFirst(box.folded).slice(0, UNFOLDED_AT_ONCE).forEach((task) => drawn.add(task)), draw());
    const picture = shape("svg", { ...size, role: "group", "aria-label": "What each result unlocked" });
    const shapes = boxes.map((box) => drawBox(box, box.task === chosen, box.task ? () => choose(box.task) : unfold(box)));
    [...edges, ...toFolds, ...shapes].forEach((part) => picture.append(part));
    const hadFocus = frame.contains(document.activeElement);
    frame.replaceChildren(picture);
    if (hadFocus) frame.querySelector(".chosen")?.focus({ preventScroll: true });
    return boxOf;
  }

  function choose(task) {
    chosen = task;
    for (let above = task; above !== ground; above = above.parent) drawn.add(above);
    const box = draw().get(task);
    const nearest = (now, from, to, room) => Math.min(Math.max(now, to - room), from);
    frame.scrollLeft = nearest(frame.scrollLeft, box.x - 60, box.x + box.width + 60, frame.clientWidth);
    frame.scrollTop = nearest(frame.scrollTop, box.y - 50, box.y + 50, frame.clientHeight);
    showTask(panel, task, choose);
  }

  const find = el("input", { type: "search", placeholder: "Find a task", ariaLabel: "Find a task" });
  find.oninput = () => {
    const found = tasksByName.get(find.value) ?? tasks.find((task) => task.name.toLowerCase().includes(find.value.toLowerCase()));
    find.classList.toggle("bad", !found);
    if (found && find.value) choose(found);
  };
  const redo = (text, some) => el("button", text, { onclick: () => ((drawn = some()), choose(chosen)) });
  const folding = drawn.size <= tasks.length && [redo("Unfold all", () => new Set([ground, ...tasks])), redo("Fold", firstSight)];
  const states = Object.keys(STATES).filter((state) => tasks.some((task) => task.state === state));
  const lines = "A line leads from a task to one that its result opened, or that requires it. "
    + (tasks.some((task) => task.origin === "proposed") ? "A dashed one leads to a proposed variant. " : "")
    + "The chosen task has dotted lines too, for results that were passed on to a task that was already open.";
  fill(
    section("unlocks", "Unlocks"),
    el("h2", "What each result unlocked"),
    el("div.controls", find, folding, states.map(badge)),
    el("div.split.wide", el("div", frame, el("p.quiet", prefix && ["Every name begins with ", code(prefix), ". "], lines)), panel),
  );
  choose(largestFirst(validated)[0] ?? tasks[0]);
  return (task) => (choose(task), frame.parentElement.scrollIntoView({ block: "nearest" }));
}
