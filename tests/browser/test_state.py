"""What the dashboard says of the server: its charts, its scenarios, and whether chaos is on."""

import re
import signal

from browsing import LIMIT, ask, ask_all, button, link, mock
from game_day import begin, report_when, traffic
from playwright.sync_api import expect

OUTAGE = {"name": "outage", "duration": "10m", "toxics": [{"type": "error"}]}


def test_a_toggle_changes_the_traffic_and_the_budget_falls(page, serve):
    server = serve(mock(LIMIT))
    page.goto(server.admin)
    assert ask_all(server, range(10)) == [200] * 10
    slo = page.get_by_role("article", name="p-attempts")
    expect(slo).to_contain_text("Budget left 100%")
    switch = page.get_by_role("checkbox", name="limit on p")
    switch.press("Space")
    expect(page.locator("#state")).to_contain_text("1 active toxic")
    expect(switch).to_be_focused()
    assert [ask(server), ask(server), ask(server, path="/nowhere", agent="lost")] == [429, 429, 429]
    # Three of 13 are bad, where 1% may be.
    expect(slo).to_contain_text(f"Budget left {(1 - 3 / 13 / 0.01) * 100:.1f}%")
    expect(page.locator("#rates").get_by_role("row", name="clerk")).to_contain_text("16.7%")
    link(page, "2 injected of clerk").click()
    expect(page.locator("#journal tbody tr")).to_have_text([re.compile("429 error")] * 2)


def test_a_page_that_is_loaded_after_an_outage_shows_it_with_its_phases_and_its_stop(page, serve):
    server = serve(mock())
    begin(server, phases=[{"name": "calm", "duration": "1s"}, OUTAGE])
    with traffic(server) as statuses:
        page.wait_for_timeout(2500)
        server.api("/scenarios/day/stop", "POST")
    ask_all(server, range(300))
    page.goto(server.admin)
    chart = page.locator("#timeline")
    expect(chart).to_contain_text(f"injected fault: {statuses.count(503)}")
    assert statuses.count(503) > 0 and chart.locator("rect.injected").first.bounding_box()["height"] >= 2
    expect(chart.locator(".phase title")).to_have_text([re.compile("day: phase calm"), re.compile("day: phase outage")])
    expect(chart.locator(".mark text", has_text="day stopped")).to_be_visible()
    expect(chart.locator("svg > text", has_text=re.compile(r"^\d\d:\d\d:\d\d$")).first).to_be_visible()
    # The band of the outage ends at the stop.
    band, stop = (
        chart.locator(each).last.bounding_box() for each in [".phase rect", ".mark:has-text('day stopped') line"]
    )
    assert abs(band["x"] + band["width"] - stop["x"]) < 3
    expect(page.get_by_role("article", name="p-attempts").locator(".reading").first).to_be_attached()


def test_a_scenario_shows_in_the_header_while_it_runs_and_keeps_its_result(page, serve):
    server = serve(mock())
    server.api("/scenarios", "POST", {"name": "day", "phases": [OUTAGE, {"name": "after", "duration": "5m"}]})
    page.goto(server.admin + "#scenarios")
    button(page, "Start day").press("Enter")
    running = r"day is running, in phase outage with (9 min \d+|10 min 0) s left \((14 min \d+|15 min 0) s in all\)"
    expect(page.locator("header")).to_contain_text(re.compile(running))
    ask_all(server, range(3))
    expect(button(page, "Stop day")).to_be_focused()
    page.keyboard.press("Enter")
    card = page.get_by_role("article", name="day")
    expect(card).to_contain_text("STOPPED It was stopped.")
    expect(card.get_by_role("row", name="outage").get_by_role("cell").nth(3)).to_have_text("3")

    begin(server, phases=[OUTAGE], abort_if={"attempt_success": "<= 0.5"})
    ask_all(server, range(10, 20))
    bound = report_when(server, "aborted")["aborted_by"]
    page.goto(server.admin)
    expect(page.locator("header")).to_contain_text("day was aborted")
    link(page, "See its result").click()
    expect(card).to_contain_text(f"FAIL It was aborted, because {bound}")
    expect(card).to_be_in_viewport()


def test_a_tripped_slo_a_frozen_server_and_a_restart_are_each_shown(page, serve):
    slo = {"name": "brake", "min_events": 2, "on_exhausted": "stop_chaos"}
    server = serve(mock({"type": "error"}, slos=[slo]))
    page.goto(server.admin)
    state, card = page.locator("#state"), page.get_by_role("article", name="brake")
    expect(state).to_contain_text("Chaos is on")
    ask_all(server, range(2))
    expect(state).to_contain_text("The SLO brake has stopped chaos")
    expect(page.locator("#timeline .mark text", has_text="brake stopped chaos")).to_be_visible()

    expect(button(card, "Reset brake")).to_be_visible()

    server.process.send_signal(signal.SIGSTOP)
    expect(state).to_contain_text("The server is not answering")
    expect(page.locator("#timeline .gap")).to_have_count(1)
    server.process.send_signal(signal.SIGCONT)
    expect(state).to_contain_text("has stopped chaos")

    server.command[server.command.index("127.0.0.1:0")] = server.admin.removeprefix("http://")
    server.restart()
    expect(page.locator("header")).to_contain_text("The server restarted")
    expect(page.locator("#timeline")).to_contain_text("injected fault: 2")
    # The new server has counted nothing, so its budget is no recovery. Nor is it joined to the old one's later.
    expect(card).to_contain_text("Budget left –")
    budget = card.locator("figure").first
    assert not any(text.endswith(" 100%") for text in budget.locator(".reading").all_text_contents())
    lines = budget.locator("polyline").count()
    server.remove("error_downstream")
    ask(server)
    expect(card).to_contain_text("Budget left 100%")
    expect(budget.locator("polyline")).to_have_count(lines + 1)


def test_the_changes_say_who_changed_what(page, serve):
    server = serve(mock(LIMIT))
    for number in range(60):
        server.api("/proxies/p/toxics/limit", "PATCH", {"attributes": {"status": 500 + number}})
    page.goto(server.admin + "#changes")
    entries = page.locator("#changes li")
    expect(entries.first).to_contain_text("toxic.change proxies/p/toxics/limit by anonymous")
    expect(entries.first).to_contain_text("attributes.status: 558 → 559")
    link(page, "Older").click()
    expect(entries).to_have_count(10)
    expect(entries.last).to_contain_text("429 → 500")
