"""The dashboard's switches and buttons."""

import subprocess
import sys

import pytest
from browsing import LIMIT, PHONE, ask, button, centre, clipboard, is_on_screen, link, mock, redraws
from game_day import TWO_PROXIES, story, traffic
from harness import ROOT, eventually
from playwright.sync_api import expect


def names(server):
    return [each["name"] for each in server.api("/proxies/p/toxics")]


def click_twice(page, control, then):
    """A double click, and once the page shows `then`, a late second click at the same place."""
    place = centre(control)
    page.mouse.dblclick(*place, delay=120)
    expect(then).to_be_visible()
    page.mouse.click(*place)
    redraws(page)


@pytest.mark.parametrize("size", [PHONE, {"width": 1200, "height": 800}])
def test_a_double_click_stops_all_chaos_and_leaves_it_stopped(page, serve, size):
    server = serve(mock({"type": "error"}))
    server.api("/scenarios/full_outage/start", "POST")
    page.set_viewport_size(size)
    page.goto(server.admin)
    click_twice(page, button(page, "Stop all chaos"), then=button(page, "Resume chaos"))
    page.keyboard.press("Enter")
    assert [action for _, action, _ in story(server, "chaos.change", "scenario.stop")] == [
        "chaos.change",
        "scenario.stop",
    ]
    assert ask(server) == 200
    expect(page.locator("#state")).to_have_text("Chaos is stopped")
    button(page, "Resume chaos").click()
    expect(page.locator("#state")).to_have_text("Chaos is on: 1 active toxic")
    assert ask(server) == 503


def test_a_double_click_removes_one_toxic_and_undo_puts_it_back_in_its_place(page, serve):
    server = serve(mock(*({"name": name, "type": "noop", "toxicity": 0.5} for name in "abc")))
    before = server.api("/proxies/p/toxics")
    page.goto(server.admin + "#toxics")
    undo = button(page, "Undo the removal of a on p")
    click_twice(page, button(page, "Remove a on p"), then=undo)
    assert names(server) == ["b", "c"]
    undo.dblclick(delay=120)
    expect(button(page, "Remove a on p")).to_be_visible()
    expect(page.locator("#editor")).to_be_hidden()
    assert server.api("/proxies/p/toxics") == before


def test_under_live_traffic_no_click_on_a_switch_is_lost_and_selected_text_stays(page, serve):
    server = serve(mock({"name": "t", "type": "noop"}, LIMIT))
    with traffic(server):
        page.goto(server.admin)
        switch = page.get_by_role("checkbox", name="t on p", exact=True)
        expect(page.locator("#rates")).to_contain_text("red")
        place = centre(switch)
        for _ in range(20):
            page.mouse.click(*place, delay=100)
        eventually(lambda: len(story(server, "toxic.change")) == 20, "twenty changes")
        assert [each["after"]["enabled"] for each in server.api("/audit")] == [False, True] * 10
        expect(switch).to_be_checked()

        page.locator("#toxics code").first.select_text()
        counts = page.locator("#toxics .counts").first
        expect(counts).not_to_have_text(counts.inner_text())
        assert page.evaluate("getSelection().toString()").strip() == "noop at 100%"


def test_a_failed_action_says_why_beside_its_control_and_that_clears(page, serve):
    server = serve(mock(*({"name": f"t{number}", "type": "noop"} for number in range(30))))
    page.goto(server.admin + "#toxics")
    control = button(page, "Remove t28 on p")
    expect(control).to_be_visible()
    # Someone else removes the toxic, and the page must not learn of that before the click.
    page.route("**/proxies?*", lambda route: route.abort())
    expect(page.locator("#state")).to_contain_text("not answering")
    server.remove("t28")
    control.click()
    problem = page.locator("#problem")
    expect(problem).to_have_text("toxic not found")
    assert page.evaluate("scrollY") > 1000 and is_on_screen(page, problem)
    assert abs(centre(problem)[1] - centre(control)[1]) < 60
    page.unroute("**/proxies?*")
    page.get_by_role("checkbox", name="t27 on p").click()
    expect(problem).to_be_empty()


def test_an_error_goes_by_itself(page, serve):
    server = serve(mock(LIMIT))
    page.clock.install()
    page.goto(server.admin)
    switch = page.get_by_role("checkbox", name="limit on p")
    expect(switch).to_be_visible()
    server.stop()
    switch.click()
    expect(page.locator("#problem")).to_have_text("The server cannot be reached.")
    expect(switch).not_to_be_checked()
    page.clock.fast_forward(11_000)
    assert page.inner_text("#problem") == ""


def test_a_toxics_row_has_its_settings_as_typed_its_owner_and_its_expiry(page, serve):
    tokens = [{"name": "ann", "token": "token-of-ann", "role": "admin"}]
    slos = [{"name": "tight", "objective": "99.95%"}]
    server = serve(mock({**LIMIT, "toxicity": 0.0004}, slos=slos, admin={"tokens": tokens}))
    server.token = "token-of-ann"
    server.add("latency", {"latency": 7}, ttl="10m", match={"agent": "a"})
    server.api("/scenarios/full_outage/start", "POST")
    page.add_init_script("sessionStorage.token = 'token-of-ann'")
    page.goto(server.admin)
    expect(page.get_by_role("article", name="tight")).to_contain_text("The objective is 99.95% ")
    declared, added, of_scenario = (page.locator("#toxics li").nth(index) for index in range(3))
    expect(declared).to_contain_text("error at 0.04%: status=429, retry_after=5")
    expect(declared).to_contain_text("from the config")
    expect(added).to_contain_text("latency=7, jitter=0, match.agent=a")
    expect(added).to_contain_text("added by ann, expires in 9 min")
    expect(of_scenario).to_contain_text("from the scenario full_outage")
    expect(of_scenario.get_by_role("button")).to_have_count(0)


def test_what_is_copied_points_the_official_sdk_at_the_proxy(page, serve):
    server = serve(mock())
    page.goto(server.admin)
    expect(page.locator("#start")).to_contain_text("Paste these lines")
    button(page, "Copy the export lines of p").click()
    expect(page.locator("#start")).to_contain_text("Copied")
    lines = clipboard(page)
    link(page, "Toxics").click()
    button(page, "Copy the address of p").click()
    expect(button(page, "Copy the address of p")).to_have_text("Copied")
    agent = f"{sys.executable} {ROOT}/examples/ask.py"
    for setup in [lines, f"export OPENAI_BASE_URL={clipboard(page)} OPENAI_API_KEY=any"]:
        assert "You asked" in subprocess.run(["sh", "-c", f"{setup}\n{agent}"], capture_output=True, text=True).stdout
    link(page, "Overview").click()
    expect(page.locator("#rates")).to_contain_text("/v1/chat/completions")
    expect(page.locator("#start")).to_have_count(0)


def test_a_token_sees_only_the_controls_of_its_role(page, serve):
    tokens = [
        {"name": "viewer", "token": "token-of-viewer", "role": "read"},
        {"name": "team", "token": "token-of-team", "role": "operate", "proxies": ["q"]},
    ]
    proxies = [{**each, "toxics": [LIMIT]} for each in TWO_PROXIES]
    server = serve({"admin": {"token": "token-of-admin", "tokens": tokens}, "proxies": proxies})
    page.goto(server.admin)

    def controls_of(token):
        page.locator("#token").fill(token)
        page.keyboard.press("Enter")
        found = set()
        for view, part in [("Overview", "#toxics"), ("Scenarios", "#scenarios")]:
            link(page, view).click()
            expect(page.locator(part)).to_be_visible()
            controls = page.locator(f"header button, {part} button, {part} input")
            found |= set(controls.evaluate_all("all => all.map(each => each.ariaLabel ?? each.textContent)"))
        return found

    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#login")).to_contain_text("refused")
    assert controls_of("token-of-viewer") == {"Sign out"}
    button(page, "Sign out").click()
    controls = controls_of("token-of-team")
    assert {"Stop all chaos", "limit on q", "Add a toxic to q", "Start full_outage"} <= controls
    assert not any(name.endswith(" p") for name in controls)

    button(page, "Start full_outage").click()
    expect(button(page, "Stop full_outage")).to_be_visible()
    button(page, "Stop all chaos").click()
    expect(page.locator("#notices")).to_contain_text("full_outage was stopped")
    expect(button(page, "Resume chaos")).to_have_count(0)
    server.token = "token-of-admin"
    assert [action for name, action, _ in story(server) if name == "team" and action == "refused"] == []


def test_a_page_of_another_origin_can_change_nothing(page, serve, shop):
    server = serve(mock(LIMIT))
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


def test_even_an_admin_sees_no_credential_on_the_page_and_an_edit_keeps_it(page, serve):
    toxic = {"name": "t", "type": "error", "match": {"header": {"x-api-key": "open-sesame-123"}}}
    server = serve(
        {"proxies": [{"name": "p", "upstream": "http://127.0.0.1:9/?api_key=k3y-in-the-url", "toxics": [toxic]}]}
    )
    page.goto(server.admin + "#toxics")
    expect(page.locator("#toxics code").last).to_contain_text("[redacted]")
    assert "sesame" not in page.content() and "k3y" not in page.content()
    button(page, "Edit t on p").click()
    page.locator("#editor").get_by_label("agent").first.fill("a")
    page.keyboard.press("Enter")
    expect(page.locator("#toxics")).to_contain_text("match.agent=a")
    assert server.api("/proxies/p/toxics/t")["match"] == toxic["match"] | {"agent": "a"}
