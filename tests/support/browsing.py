"""What the tests of the dashboard and of the reports share."""

import contextlib
import http.client
import json

from harness import ROOT
from playwright.sync_api import expect

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
AXE = ROOT / "tests/sdk/node_modules/axe-core/axe.min.js"
PHONE = {"width": 375, "height": 700}
LIMIT = {"name": "limit", "type": "error", "enabled": False, "attributes": {"status": 429, "retry_after": 5}}


def mock(*toxics, **keys):
    """The config of one proxy to the mock."""
    return {"proxies": [{"name": "p", "upstream": "mock", "toxics": list(toxics)}], **keys}


def ask_all(server, texts, path="/v1/chat/completions", agent="clerk", **keys):
    """Gives the statuses. The requests share one connection, so that thousands take a few seconds."""
    statuses = []
    with contextlib.closing(http.client.HTTPConnection(server.address(), timeout=30)) as connection:
        for text in texts:
            body = json.dumps({"model": "m", "messages": [{"role": "user", "content": str(text)}], **keys})
            connection.request("POST", path, body.encode(), {"x-agent-id": agent})
            reply = connection.getresponse()
            reply.read()
            statuses.append(reply.status)
    return statuses


def ask(server, text="hi", **keys):
    return ask_all(server, [text], **keys)[0]


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def redraws(page, count=2):
    """Waits until the dashboard has asked the server this many more times, and so has drawn all but the last."""
    for _ in range(count):
        page.wait_for_event("response", lambda reply: reply.url.endswith("/server"))


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def is_on_screen(page, locator):
    box, size = locator.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= size["width"] - box["width"] and 0 <= box["y"] <= size["height"] - box["height"]


def serious_problems(page):
    """What axe-core finds, and whether the page is wider than its window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    problems = [(each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in serious]
    return problems + page.evaluate("document.documentElement.scrollWidth > innerWidth ? ['too wide'] : []")


def problems_in_every_look(page):
    """Narrow and dark, and then wide and light."""
    problems = []
    for size, scheme in [(PHONE, "dark"), ({"width": 1200, "height": 800}, "light")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        problems += serious_problems(page)
    return problems
