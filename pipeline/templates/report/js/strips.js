// An attempt's plan beside its execution. Their bytes are only ever given to the browser as a PNG image.

/** Longer strips than this are too small to make out in half of the page. */
const MOST_FRAMES_BESIDE = 10;

function stripView(name, strip) {
  const refusal = (words) => el("p.quiet", strip ? `${name}.png ${words}` : `It has no ${name}.png.`);
  const caption = el("figcaption.quiet", name);
  if (!strip?.base64) return el("figure", caption, refusal(strip === "too_large" ? "is too large for this page." : "is no PNG image."));
  const { width, height, base64 } = strip;
  const onerror = () => frames.replaceWith(refusal("is damaged."));
  const frames = el("div.frames", el("img", { src: `data:image/png;base64,${base64}`, alt: `The frames of the ${name}`, width, height, onerror }));
  // Only a row of square frames gets lines between them.
  frames.style.setProperty("--frames", width % height ? 1 : width / height);
  frames.style.maxWidth = `${(160 * width) / height}px`;
  return el("figure", caption, frames);
}

function stripsView({ plan, execution }) {
  const isLong = [plan, execution].some((strip) => strip?.width > MOST_FRAMES_BESIDE * strip?.height);
  return el(isLong ? "div.strips.long" : "div.strips", stripView("plan", plan), stripView("execution", execution));
}

/** `pictures` is as in a node's remarks. */
function picturesView(world, node, pictures) {
  if (pictures === "left_out") {
    const options = code(`dreamlog report --world ${shellWord(world.name)} --node ${world.numbers[node]}`);
    return el("p.quiet", `Its pictures did not fit in this page's ${facts.picture_budget.megabytes} MB. `, options, " puts them in, and ", code("--picture-mb"), " makes more room.");
  }
  const strips = pictures != null && readBlock("strips")[pictures];
  return strips && [strips.instruction && el("p", el("q", strips.instruction)), stripsView(strips)];
}
