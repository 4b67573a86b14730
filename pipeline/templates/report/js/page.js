// The theme, and the order in which a page is drawn.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const themeButton = el("button", { onclick: () => setTheme(document.documentElement.dataset.theme !== "dark") });

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  themeButton.textContent = isDark ? "Light" : "Dark";
  redraws.forEach((redraw) => redraw());
}

function finish() {
  startPlotly();
  setTimeout(() => (document.body.dataset.ready = ""));
}

/** `parts` are functions, from the top down. */
function showPage(summary, parts) {
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  setTheme(prefersDark.matches);
  document.getElementById("summary").textContent = summary;
  // Each part has a turn of its own, so that the top shows at once and one that fails stops no other.
  for (const show of parts.filter(Boolean)) setTimeout(show);
  setTimeout(() => {
    document.querySelector("nav").append(themeButton);
    requestAnimationFrame(() => setTimeout(finish));
  });
}
