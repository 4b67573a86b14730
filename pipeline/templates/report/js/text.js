// Elements, numbers and tables. Text from the log enters the page only as text nodes, through `el`.

/** `tag` may have classes, as in "p.quiet". A plain object among `parts` sets properties, and the rest are children. */
function el(tag, ...parts) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) Object.assign(element, part);
    else if (part != null && part !== false) element.append(part);
  }
  return element;
}

/** An element of a drawing. */
function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  element.append(...children);
  return element;
}

const fill = (element, ...parts) => element.replaceChildren(...el("div", parts).childNodes);
const code = (text) => el("code", text);
const link = (text, onclick) => el("button.link", text, { onclick });
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const count = (number) => (number == null ? "–" : Math.round(number).toLocaleString("en-US"));
const counted = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const shellWord = (word) => (/^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function figure(number, digits = 7) {
  if (number == null) return "–";
  const rounded = Number(number.toPrecision(digits));
  const isExtreme = rounded !== 0 && (Math.abs(rounded) >= 1e9 || Math.abs(rounded) < 1e-5);
  return (isExtreme ? rounded.toExponential() : String(rounded)).replace(/^-/, "−");
}

const scoreText = (score, version, digits) => figure(shown(score, version), digits);

function dollars(usd) {
  if (usd == null) return "–";
  return `$${usd === 0 || usd >= 0.1 ? usd.toFixed(2) : usd.toLocaleString("en-US", { maximumSignificantDigits: 2 })}`;
}

function duration(seconds) {
  if (seconds == null) return "–";
  const [unit, length] = seconds >= 7200 ? ["h", 3600] : seconds >= 120 ? ["min", 60] : seconds > 0 && seconds < 1 ? ["ms", 0.001] : ["s", 1];
  return `${figure(seconds / length, 3)} ${unit}`;
}

/** Each of `columns` is a title and a function of a row. A title that begins with "<" is of a column of words. */
function table(columns, rows, dress = () => ({})) {
  const cell = (tag, title, content) => el(title.startsWith("<") ? `${tag}.words` : tag, content);
  const present = columns.filter(Boolean);
  const head = el("tr", present.map(([title]) => cell("th", title, title.replace(/^</, ""))));
  const line = (row) => el("tr", dress(row), present.map(([title, read]) => cell("td", title, read(row))));
  return el("div.scroll", el("table", el("thead", head), el("tbody", rows.map(line))));
}

/** What lets a row be chosen, with the pointer or the keyboard. */
const choosable = (onclick) => ({ tabIndex: 0, onclick, onkeydown: ({ key }) => key === "Enter" && onclick() });

/** A drop-down list of `labels`, which tells `onchoose` the place of the one chosen. */
function chooser(name, labels, first, onchoose) {
  const list = el("select", { ariaLabel: name }, labels.map((label) => el("option", label)));
  return Object.assign(list, { selectedIndex: first, onchange: () => onchoose(list.selectedIndex), hidden: labels.length < 2 });
}

/** Adds a card to the page, and a link to it. */
function section(id, label) {
  const card = el("section", { id });
  document.querySelector("main").append(card);
  if (label) document.querySelector("nav").append(el("a", label, { href: `#${id}` }));
  return card;
}

/** Its content is made when it is first opened. */
function fold(tag, title, content, open = false) {
  const details = el(tag, el("summary", title), { open });
  const make = () => details.children.length === 1 && details.append(el("div", content()));
  if (open) make();
  return Object.assign(details, { ontoggle: make });
}
