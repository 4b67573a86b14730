// The best program, and the picture of a packing, a set or a step function.

function drawPacking(holder, circles) {
  const circle = ([x, y, r]) => shape("circle", { cx: x, cy: 1 - y, r }, shape("title", {}, `radius ${figure(r)}`));
  const frame = { class: "packing", viewBox: "-0.01 -0.01 1.02 1.02", role: "img", "aria-label": `${circles.length} circles in a square` };
  holder.append(shape("svg", frame, shape("rect", { width: 1, height: 1 }), ...circles.map(circle)));
}

/** The length, from 24 to 64, by which shifting `members` most reliably gives a member again. */
function periodOf(members) {
  const [all, last] = [new Set(members), Math.max(...members)];
  const strays = (shift) => members.filter((member) => member + shift <= last && !all.has(member + shift)).length;
  return Array.from({ length: 41 }, (_, at) => 24 + at).reduce((best, shift) => (strays(shift) < strays(best) ? shift : best));
}

/** The set is wrapped at its period, so that what repeats lines up. */
function drawSet(holder, members) {
  const [least, period] = [Math.min(...members), periodOf(members)];
  const pairs = (combine) => new Set(members.flatMap((a) => members.map((b) => combine(a, b)))).size;
  const plot = el("div.chart");
  const counts = `${count(members.length)} members, ${count(pairs((a, b) => a + b))} sums and ${count(pairs((a, b) => a - b))} differences`;
  holder.append(plot, el("p.quiet", `${counts}. Each row is ${period} consecutive integers.`));
  chart(plot, () => ({
    traces: [{
      x: members.map((member) => (member - least) % period),
      y: members.map((member) => member - ((member - least) % period)),
      text: members.map(String),
      hoverinfo: "text",
      mode: "markers",
      marker: { symbol: "square", size: members.length > 100 ? 5 : 9, color: colour("accent") },
    }],
    x: { title: "offset in the row", showgrid: false },
    y: { title: "start of the row", showgrid: false, autorange: "reversed" },
  }));
}

function drawHeights(holder, heights) {
  const plot = el("div.chart");
  holder.append(plot);
  chart(plot, () => {
    const line = steps("height", heights.map((_, step) => step), heights, "accent", { fill: "tozeroy" });
    return { traces: [{ ...line, line: { ...line.line, shape: "hvh", width: 1 } }], x: { title: `step, of ${count(heights.length)}` }, y: { title: "height" } };
  });
}

function showBest(holder, onpick) {
  const { best } = facts;
  const world = worlds[best.world];
  const measured = best.measurements ? `, measured again ${counted(best.measurements, "time")} by the run` : world.lap ? ", as first measured" : ", imported and not measured here";
  const listing = () => best.files.map(([path, text]) => [path && el("h3", path), el("pre", text)]);
  const picture = el("div");
  fill(
    holder,
    el("h2", `The best: ${scoreText(best.score, latestVersion, 10)}`),
    el("p.quiet", link(`Node ${world.numbers[best.node]} of ${world.name}`, () => onpick(best.world, best.node)), measured, best.spread > 0 && ` (standard deviation ${figure(best.spread, 2)})`, "."),
    picture,
    best.prints_one && !best.construction && el("p.quiet", "Its picture needs the program to be run: ", code("dreamlog report --run-best"), " does that in the sandbox."),
    best.files.length > 0 && fold("details", "Its program", listing, !best.construction),
  );
  const [kind, numbers] = Object.entries(best.construction ?? {})[0] ?? [];
  if (numbers?.length && (kind !== "set" || numbers.length <= 512)) ({ circles: drawPacking, set: drawSet, heights: drawHeights })[kind](picture, numbers);
}
