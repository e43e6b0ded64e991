"""Opens pages in Chromium, saves screenshots beside them, and prints what was seen as JSON.

Runs in the `browser` environment: browse.py PAGE...
"""

import json
import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

VIEWS = {"desk": (1100, "light"), "dark": (1100, "dark"), "phone": (360, "light")}
MEASURE = """() => {
  document.querySelectorAll("details").forEach(each => each.open = true);
  const all = selector => [...document.querySelectorAll(selector)];
  const box = each => each.getBoundingClientRect();
  const labels = all(".chart text").filter(each => box(each).width);
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return {
    title: document.title,
    text: document.body.innerText,
    elements: [...new Set(all("*").map(each => each.localName))],
    attributes: [...new Set(all("*").flatMap(each => each.getAttributeNames()))],
    dead_links: all("a").map(each => each.getAttribute("href")).filter(to => !all(to).length),
    overflow: document.documentElement.scrollWidth - innerWidth,
    colours: ["color", "backgroundColor"].map(name => getComputedStyle(document.body)[name]),
    labels: labels.map(each => each.textContent),
    unreadable_labels: labels.filter(a =>
      box(a).left < 0 || box(a).right > innerWidth || box(a).height < 11
      || labels.some(b => a !== b && overlap(box(a), box(b)))
    ).map(each => each.textContent),
    rise: all(".rise line").map(each => box(each).x),
    bars: all("figure .chart:not(.lane) rect").map(each => ({
      title: each.textContent, fill: each.getAttribute("fill"), ...box(each).toJSON(),
    })),
  };
}"""


def look(browser, file, view):
    width, scheme = VIEWS[view]
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(file.as_uri())
    page.screenshot(path=file.with_suffix(f".{view}.png"), full_page=True)
    seen = {**page.evaluate(MEASURE), "requests": requests, "messages": messages}
    page.close()
    return seen


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or sys.exit("chromium is not on PATH"),
            # Chromium does not start as root with its sandbox.
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )
        files = [Path(name).resolve() for name in sys.argv[1:]]
        json.dump(
            {file.stem: {view: look(chromium, file, view) for view in VIEWS} for file in files},
            sys.stdout,
        )
