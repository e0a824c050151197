"""Finding a request or a finding in the dashboard, and reading it."""

import re

from browsing import (
    LIMIT,
    MARKUP,
    PHONE,
    ask,
    ask_all,
    button,
    centre,
    is_on_screen,
    link,
    mock,
    problems_in_every_look,
    redraws,
)
from game_day import begin, hung_requests, traffic
from playwright.sync_api import expect

BODIES = {"bodies": True}


def rows(page):
    return page.locator("#journal tbody tr")


def ids(page):
    return [int(text) for text in page.locator("#journal tbody a").all_inner_texts()]


def test_a_filter_finds_one_agents_five_failures_among_3000_requests_and_is_in_the_address(page, serve):
    only_rare = {"type": "error", "match": {"agent": "rare"}, "when": {"first": 5}}
    server = serve(mock(only_rare, {"name": "noise", "type": "error", "match": {"agent": "clerk"}, "toxicity": 0.1}))
    ask_all(server, range(10), agent="rare")
    ask_all(server, range(3000))
    with traffic(server):
        page.goto(server.admin + "#traffic")
        page.get_by_label("Agent").select_option("rare")
        page.get_by_label("Result").select_option(label="Failed")
        expect(rows(page)).to_have_count(5)
        assert sorted(ids(page)) == [1, 2, 3, 4, 5]
        page.reload()
        expect(rows(page)).to_have_count(5)
        expect(page.get_by_label("Agent")).to_have_value("rare")
        page.go_back()
        expect(rows(page)).to_have_count(10)
        page.get_by_label("Search").fill("503")
        expect(rows(page)).to_have_count(5)
        page.goto(server.admin + "#traffic?outcome=bogus")
        expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("outcome")


def test_rows_hold_still_under_the_pointer_and_can_be_paused_and_paged(page, serve):
    server = serve(mock())
    ask_all(server, range(250))
    with traffic(server):
        page.goto(server.admin + "#traffic")
        page.mouse.move(*centre(rows(page).nth(3)))
        redraws(page)
        aimed_at = ids(page)
        redraws(page)
        assert ids(page) == aimed_at
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#details h2")).to_have_text(f"Exchange {aimed_at[3]}")
        button(page, "Close").click()
        page.mouse.move(0, 0)
        expect(rows(page).first.locator("a")).not_to_have_text(str(aimed_at[0]))

        button(page, "Pause").click()
        expect(page.locator("#feed")).to_have_text("Paused")
        redraws(page)
        newest = ids(page)[0]
        redraws(page)
        assert ids(page) == list(range(newest, newest - 100, -1))
        for name, first in [("Older", newest - 100), ("Older", newest - 200), ("Newer", newest - 100)]:
            button(page, name).click()
            expect(rows(page).first.locator("a")).to_have_text(str(first))
        button(page, "Go live").click()
        page.wait_for_function("newest => +document.querySelector('#journal a').text > newest", arg=newest)


def test_a_call_shows_its_attempts_together(page, serve):
    server = serve(mock({"type": "error", "match": {"body": "flaky"}, "when": {"first": 2}}))
    ask_all(server, ["flaky"])
    for text in ["a", "b"]:
        ask(server, text, agent="other")
        ask(server, "flaky")
    page.goto(server.admin + "#traffic")
    expect(rows(page)).to_have_count(5)
    assert ids(page) == [1, 3, 5, 4, 2]
    link(page, "Open exchange 3").press("Enter")
    attempts = [re.compile(text) for text in ["503 error.*try 1", "503 error.*try 2", "200 ok.*try 3"]]
    expect(page.locator("#details .list tbody tr")).to_have_text(attempts)
    page.keyboard.press("Escape")
    expect(link(page.locator("#journal"), "Open exchange 3")).to_be_focused()


def test_requests_that_hang_under_a_toxic_are_listed(page, serve):
    server = serve(mock({"name": "stuck", "type": "timeout"}))
    with hung_requests(server, 3):
        page.goto(server.admin)
        link(page, "3 requests in progress").click()
        expect(page.locator("#waiting tbody tr")).to_have_text([re.compile("completions.*held by stuck.*red")] * 3)
        expect(page.get_by_text("No requests yet")).to_have_count(0)


def test_102_findings_are_grouped_and_counted_with_the_failures_first(page, serve):
    server = serve(mock({**LIMIT, "enabled": True, "match": {"agent": "rude"}}))
    server.add("error", {"status": 400}, match={"agent": "dogged"})
    ask_all(server, ["a", "a", "b", "b"], agent="rude")
    ask_all(server, [number // 3 for number in range(300)], agent="dogged")
    findings = server.api("/findings")
    assert [each["severity"] for each in findings] == ["fail"] * 2 + ["warn"] * 100
    page.goto(server.admin + "#findings")
    groups = page.locator("#findings article")
    expect(groups.locator("h3")).to_have_text(["FAIL ignored_retry_after × 2", "WARN retried_permanent_error × 100"])
    expect(groups.first).to_contain_text(re.compile(r"\d\d:\d\d:\d\d to \d\d:\d\d:\d\d"))
    page.get_by_label("Severity").select_option("fail")
    expect(groups).to_have_count(1)
    page.get_by_role("link", name="Show the requests").click()
    expect(rows(page)).to_have_text([re.compile("429 error.*rude")] * 4)


def test_an_exchange_opens_with_its_text_before_and_after(page, serve):
    script = {"replies": [{"text": "The total is 120 euros, and that is all."}]}
    lie = {"type": "hallucination", "attributes": {"mode": "wrong_value"}}
    for journal in [BODIES, {}]:
        server = serve(
            {"journal": journal, "proxies": [{"name": "p", "upstream": "mock", "mock": script, "toxics": [lie]}]}
        )
        ask(server, stream=True)
        [exchange] = server.exchanges(1)
        [planted] = exchange["toxics"][0]["detail"]["planted"]
        page.goto(server.admin + "#traffic")
        rows(page).first.click()
        before, after = (page.locator(f"#details {tag}").first for tag in ["del", "ins"])
        expect(before).to_have_text(planted["was"])
        expect(after).to_have_text(planted["now"])
        assert after.bounding_box()["y"] < 300
        if journal:
            truth = script["replies"][0]["text"]
            expect(page.locator("#details .pane pre")).to_have_text(
                [truth, truth.replace(planted["was"], planted["now"])]
            )


def test_a_large_body_is_cut_and_says_so_and_a_secret_stays_blanked(page, serve):
    server = serve(mock({"type": "truncate_context", "attributes": {"keep": "50%"}}, journal=BODIES))
    secret = "sk-" + "a1B2" * 8
    turns = [{"role": "user", "content": f"{secret} turn {number} " + "word " * 200} for number in range(100)]
    ask(server, messages=turns)
    page.goto(server.admin + "#traffic?exchange=1")
    details = page.locator("#details")
    expect(details).to_contain_text("The request's body, cut to its first 16,384 bytes")
    expect(details.locator(".pane").first).to_contain_text(
        re.compile(r"user: \[redacted\] turn 0 [\s\S]* bytes are left out")
    )
    assert secret not in page.content() and len(details.text_content()) < 100_000


def test_a_phone_and_a_long_path_keep_the_columns_that_matter(page, serve):
    server = serve(mock({"name": "broken", "type": "error"}))
    ask(server, path="/v1/" + "a-very-long-path/" * 50)
    page.goto(server.admin + "#traffic")
    for size in [{"width": 1200, "height": 800}, PHONE]:
        page.set_viewport_size(size)
        rows(page).first.scroll_into_view_if_needed()
        for text in ["503 error", "POST /v1/a-very", "broken"]:
            cell = rows(page).first.locator("td", has_text=text)
            assert is_on_screen(page, cell) and cell.bounding_box()["width"] > 50, (size, text)


def test_every_view_is_accessible_empty_and_busy_and_markup_stays_text(page, serve):
    server = serve(mock(journal=BODIES))
    views = {
        "Traffic": "#exchanges, #start",
        "Findings": "#findings",
        "Toxics": "#toxics h2",
        "Scenarios": "#scenarios",
        "Changes": "#changes",
        "Overview": "#timeline",
    }

    def visit_all(check):
        for name, part in views.items():
            link(page.locator("nav"), name).press("Enter")
            expect(page).to_have_title(f"{name} · toxiagent")
            expect(page.locator(part)).to_be_visible()
            check()
            assert problems_in_every_look(page) == [], name
            assert page.locator("img").count() == 0

    page.goto(server.admin)
    visit_all(lambda: None)

    name = "__proto__"
    server.add("error", {"status": 429, "retry_after": 5, "message": MARKUP}, name=MARKUP, match={"body": "again"})
    server.add("hallucination", name=name, ttl="1h")
    server.add("timeout", name="stuck", match={"agent": "red"})
    begin(server, description=MARKUP, phases=[{"name": MARKUP, "duration": "10m"}], toxics=[{"type": "noop"}])
    ask_all(server, [f"{MARKUP} 17", "again", "again"], agent=MARKUP)
    ask(server, path="/v1/%3Cimg%20src=x%3E/'&amp;" + "/long" * 100)
    with hung_requests(server, 1):
        visit_all(lambda: expect(page.get_by_role("main")).to_contain_text(MARKUP))
        button(page, "Add a toxic to p").press("Enter")
        expect(page.locator("#editor")).to_be_visible()
        assert problems_in_every_look(page) == []
        page.keyboard.press("Escape")
        page.goto(server.admin + "#traffic?exchange=1")
        expect(page.locator("#details .pane").first).to_contain_text(f"You asked: “{MARKUP}")
        assert problems_in_every_look(page) == [] and page.locator("img").count() == 0
