"""The dashboard, in a real browser."""

import contextlib
import http.client
import json

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def server(serve):
    toxic = {"name": "limit", "type": "error", "enabled": False, "attributes": {"status": 429, "retry_after": 5}}
    return serve({"journal": {"bodies": True}, "proxies": [{"name": "p", "upstream": "mock", "toxics": [toxic]}]})


def ask(server, text="hi", path="/v1/chat/completions", agent="clerk"):
    with contextlib.closing(http.client.HTTPConnection(server.address(), timeout=30)) as connection:
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]})
        connection.request("POST", path, body, {"x-agent-id": agent})
        reply = connection.getresponse()
        reply.read()
        return reply.status


def test_a_toggle_changes_the_traffic_and_the_budget_falls(page, server):
    page.goto(server.admin)
    expect(page.locator("#exchanges")).to_contain_text("No requests yet")
    assert [ask(server, str(number)) for number in range(10)] == [200] * 10
    slo = page.get_by_role("article", name="p-attempts")
    expect(slo).to_contain_text("healthy")
    expect(slo).to_contain_text("Budget left 100%")

    switch = page.get_by_role("checkbox", name="limit on p")
    switch.press("Space")
    expect(switch).to_be_checked()
    expect(switch).to_be_focused()
    assert [ask(server), ask(server)] == [429, 429]
    expect(slo).to_contain_text("exhausted")
    expect(slo).to_contain_text("Budget left -1566.7%")
    expect(page.locator("#timeline rect.injected")).to_have_count(2)
    expect(page.locator("#findings")).to_contain_text("FAIL ignored_retry_after")
    expect(page.locator("#rates").get_by_role("row", name="clerk")).to_contain_text("16.7%")

    page.locator("#findings").get_by_role("button", name="Open exchange 11").click()
    expect(page.locator("#details")).to_contain_text('"status": 429')
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Start api_latency_spike").click()
    expect(page.locator("#scenarios")).to_contain_text("running")
    page.get_by_role("button", name="Stop all chaos").press("Enter")
    expect(page.locator("#scenarios")).not_to_contain_text("running")
    assert ask(server, "after") == 200 and ask(server, path="/nowhere") == 404
    expect(page.locator("#timeline rect.real")).to_have_count(1)


def test_a_toxic_is_added_edited_and_removed_by_its_form(page, server):
    page.goto(server.admin)
    page.get_by_role("button", name="Add a toxic to p").click()
    form = page.locator("#editor")
    form.get_by_label("name", exact=True).fill("a/b")
    form.get_by_label("status").fill("teapot")
    form.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_contain_text("status")
    form.get_by_label("status").fill("502")
    form.get_by_text("match", exact=True).click()
    form.get_by_label("agent").first.fill("clerk")
    form.get_by_role("button", name="Save").click()
    expect(form).to_be_hidden()
    assert (ask(server), ask(server, agent="other")) == (502, 200)

    page.get_by_role("button", name="Edit a/b on p").click()
    form.get_by_label("status").fill("")
    form.get_by_label("kind").select_option("rate_limit")
    form.get_by_role("button", name="Save").click()
    expect(form).to_be_hidden()
    assert (ask(server), ask(server, agent="other")) == (429, 200)
    page.get_by_role("button", name="Remove a/b on p").click()
    expect(page.locator("#toxics")).not_to_contain_text("a/b")
    assert ask(server) == 200


def test_a_cleared_field_goes_back_to_its_default(page, server):
    server.add("latency", {"latency": 5, "jitter": 2, "max": 9}, toxicity=0.5)
    page.goto(server.admin)
    page.get_by_role("button", name="Edit t on p").click()
    for field in ["jitter", "max", "toxicity"]:
        page.locator("#editor").get_by_label(field, exact=True).fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#editor")).to_be_hidden()
    toxic = server.api("/proxies/p/toxics/t")
    assert (toxic["attributes"], toxic["toxicity"]) == ({"latency": 5, "jitter": 0}, 1)


def test_a_field_means_what_was_typed_or_is_refused(page, server):
    page.goto(server.admin)
    page.get_by_role("button", name="Add a toxic to p").click()
    form = page.locator("#editor")
    form.locator("select").first.select_option("patch")
    form.get_by_text("match", exact=True).click()
    for field, wrong, complaint, right in [
        ("merge", '{"a": 1,}', "not JSON", '{"a": 12345678901234567890}'),
        ("method", "GET,POST", "as a list", '["GET", "POST"]'),
    ]:
        form.get_by_label(field, exact=True).first.fill(wrong)
        form.get_by_role("button", name="Save").click()
        expect(form.get_by_role("alert")).to_contain_text(complaint)
        form.get_by_label(field, exact=True).first.fill(right)
    form.locator("details").get_by_label("body").first.fill("[12]")
    form.get_by_label("agent").first.fill('"7"')
    form.get_by_label("streaming").first.select_option("true")
    form.get_by_role("button", name="Save").click()
    expect(form).to_be_hidden()
    toxic = server.api("/proxies/p/toxics")[1]
    assert toxic["match"] == {"method": ["GET", "POST"], "agent": '"7"', "body": "[12]", "streaming": True}
    assert toxic["attributes"]["merge"] == {"a": 12345678901234567890}


def test_an_edit_leaves_alone_what_was_not_touched_and_gives_the_focus_back(page, server):
    page.goto(server.admin)
    edit = page.get_by_role("button", name="Edit limit on p")
    edit.press("Enter")
    page.locator("#editor").get_by_label("status").fill("503")
    meanwhile = {"toxicity": 0.2, "match": {"agent": "a"}, "attributes": {"retry_after": "9s"}}
    expected = server.api("/proxies/p/toxics/limit", "PATCH", meanwhile)
    expect(page.locator("#toxics")).to_contain_text('20%, match {"agent":"a"}')
    page.keyboard.press("Enter")
    expect(edit).to_be_focused()
    expected["attributes"]["status"] = 503
    assert server.api("/proxies/p/toxics/limit") == expected


def test_the_keyboard_stops_the_scenario_that_it_started(page, server):
    page.goto(server.admin)
    page.get_by_role("button", name="Start full_outage").press("Enter")
    expect(page.get_by_role("button", name="Stop full_outage")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#scenarios")).not_to_contain_text("running")


def test_a_link_takes_the_keyboard_past_the_traffic(page, server):
    for number in range(20):
        ask(server, str(number))
    page.set_viewport_size({"width": 380, "height": 500})
    page.goto(server.admin)
    expect(page.get_by_role("button", name="Open exchange 20").first).to_be_attached()
    page.get_by_role("link", name="Go to the toxics").press("Enter")
    page.keyboard.press("Tab")
    add = page.get_by_role("button", name="Add a toxic to p")
    expect(add).to_be_focused()
    header = page.locator("header").bounding_box()
    assert add.bounding_box()["y"] >= header["y"] + header["height"]


def test_every_type_has_a_form_with_all_its_attributes(page, server):
    schemas = server.api("/openapi.json")["components"]["schemas"]
    page.goto(server.admin)
    page.get_by_role("button", name="Add a toxic to p").click()
    for rule in schemas["ToxicSpec"]["allOf"]:
        page.locator("#editor select").first.select_option(rule["if"]["properties"]["type"]["const"])
        schema = schemas[rule["then"]["properties"]["attributes"]["$ref"].split("/")[-1]]
        fields = page.locator("#editor form > div > label > [aria-label]")
        assert fields.evaluate_all("all => all.map(each => each.ariaLabel)") == list(schema.get("properties", {}))


def test_markup_stays_text(page, server):
    page.goto(server.admin)
    ask(server, path="/v1/%3Cimg%20src=x%3E/'&amp;")
    ask(server, MARKUP, agent=MARKUP)
    server.api("/proxies/p/toxics", "POST", {"name": MARKUP, "type": "noop"})
    for part in ["#exchanges", "#rates", "#toxics"]:
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#exchanges")).to_contain_text("/'&amp;")
    page.get_by_role("button", name="Open exchange 2").click()
    expect(page.locator("#details")).to_contain_text(f"You asked: “{MARKUP}")
    assert page.locator("img").count() == 0 and page.get_by_text("bold", exact=True).count() == 0


def test_it_asks_for_the_token(page, serve):
    server = serve({"admin": {"token": "sesame"}, "proxies": [{"name": "p", "upstream": "mock"}]})
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(server.admin)
    token = page.locator("#token")
    token.fill("sék€")
    token.press("Enter")
    token.fill("wrong")
    token.press("Enter")
    expect(page.locator("#login")).to_contain_text("refused")
    token.fill("sesame")
    token.press("Enter")
    expect(page.locator("#toxics")).to_contain_text("No toxics")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_page_of_another_origin_can_change_nothing(page, server, shop):
    page.goto(shop.url)
    page.evaluate(
        """async (admin) => {
            const body = JSON.stringify({enabled: true});
            for (const options of [{method: "POST", mode: "no-cors", body}, {method: "PATCH", body}]) {
                await fetch(`${admin}/proxies/p/toxics/limit`, options).catch(() => {});
            }
            await fetch(`${admin}/reset`, {method: "POST", mode: "no-cors"}).catch(() => {});
            const frame = Object.assign(document.createElement("iframe"), {src: admin});
            await new Promise((loaded) => document.body.append(Object.assign(frame, {onload: loaded})));
        }""",
        server.admin,
    )
    assert [each["enabled"] for each in server.api("/proxies/p/toxics")] == [False]
    assert page.frames[1].locator("#toxics").count() == 0
