"""Opens a report in headless Chromium, takes the steps on standard input, and prints what they read.

A step is a list: the name of a method of `Visit`, and its arguments. The visit fails if the page raises an error,
opens a dialog or asks the network for anything.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-3d-apis",
]

# Moves the pointer over a tree until its tip begins with `words`.
FIND_NODE = """(tree, words) => {
  const box = tree.getBoundingClientRect();
  for (let y = 0; y < box.height; y += 7) {
    for (let x = 0; x < box.width; x += 7) {
      tree.dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + x, clientY: box.top + y }));
      if (tree.querySelector("output").value.startsWith(words)) return { x, y };
    }
  }
  throw new Error(`the tree has no ${words}`);
}"""

# From a click at the given share of an element's width and height until the next frame has been drawn.
TIME_CLICK = """async (element, [across, down]) => {
  const [box, start] = [element.getBoundingClientRect(), performance.now()];
  const place = { clientX: box.left + across * box.width, clientY: box.top + down * box.height };
  element.dispatchEvent(new MouseEvent("click", place));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""


class Visit:
    """The steps. One that returns something adds it to the output."""

    def __init__(self, page):
        self.page = page

    def text(self, selector):
        return "\n".join(self.page.locator(selector).all_inner_texts())

    def chart_text(self, selector):
        return "\n".join(self.page.locator(f"{selector} svg text").all_text_contents())

    def count(self, selector):
        return self.page.locator(selector).count()

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector):
        self.page.click(selector)

    def press(self, key):
        self.page.keyboard.press(key)

    def choose(self, selector, label):
        self.page.select_option(selector, label=label)

    def enter(self, selector, value):
        self.page.fill(selector, value)
        self.page.press(selector, "Tab")

    def wait_for(self, selector):
        self.page.wait_for_selector(selector)

    def click_node(self, words):
        tree = self.page.locator("#worlds .tree")
        tree.click(position=tree.evaluate(FIND_NODE, words))

    def time_click(self, selector, across, down):
        """For jobs/benches/report.sh."""
        target = self.page.locator(selector).first
        target.scroll_into_view_if_needed()
        return target.evaluate(TIME_CLICK, [across, down])

    def hover_point(self, selector, curve, point):
        hover = "(chart, [curveNumber, pointNumber]) => Plotly.Fx.hover(chart, [{ curveNumber, pointNumber }])"
        self.page.locator(f"{selector} .chart").first.evaluate(hover, [curve, point])
        self.page.wait_for_selector(f"{selector} .hovertext")

    def click_point(self, selector):
        point = self.page.locator(f"{selector} .scatterlayer .point").last
        point.scroll_into_view_if_needed()
        # Plotly listens on a layer above its points, and to the point that it has found the pointer over.
        point.hover(force=True)
        self.page.wait_for_selector(f"{selector} .hovertext")
        point.click(force=True)

    def prefer(self, scheme):
        self.page.emulate_media(color_scheme=scheme)
        self.page.wait_for_selector(f"html[data-theme={scheme}]")

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.reload()
        self.page.wait_for_selector("body[data-ready]")


def main():
    address, faults = Path(sys.argv[1]).resolve().as_uri(), []
    chromium = shutil.which(os.environ.get("DREAMLOG_TEST_CHROMIUM", "chromium"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": 1240, "height": 900}, offline=True)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(f"a dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda request: request.url != address and faults.append(f"a request: {request.url}"))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        try:
            results = [getattr(Visit(page), name)(*arguments) for name, *arguments in json.load(sys.stdin)]
        finally:
            print("\n".join(faults), file=sys.stderr)
    print(json.dumps([result for result in results if result is not None]))
    sys.exit(bool(faults))


main()
