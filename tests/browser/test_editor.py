"""The dashboard's form for a toxic."""

import pytest
from browsing import LIMIT, ask, button, mock
from playwright.sync_api import expect


@pytest.fixture
def server(serve):
    return serve(mock(LIMIT))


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
    expect(button(page, "Undo the removal of a/b on p")).to_be_visible()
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
        ("method", '["GET", "POST"', "not JSON", '["GET", "POST"]'),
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
    expect(page.locator("#toxics")).to_contain_text("20%: status=429, retry_after=9s, match.agent=a")
    page.keyboard.press("Enter")
    expect(edit).to_be_focused()
    expected["attributes"]["status"] = 503
    assert server.api("/proxies/p/toxics/limit") == expected


def test_every_type_has_a_form_with_all_its_attributes(page, server):
    schemas = server.api("/openapi.json")["components"]["schemas"]
    page.goto(server.admin)
    page.get_by_role("button", name="Add a toxic to p").click()
    for rule in schemas["ToxicSpec"]["allOf"]:
        page.locator("#editor select").first.select_option(rule["if"]["properties"]["type"]["const"])
        schema = schemas[rule["then"]["properties"]["attributes"]["$ref"].split("/")[-1]]
        fields = page.locator("#editor form > div > label > [aria-label]")
        assert fields.evaluate_all("all => all.map(each => each.ariaLabel)") == list(schema.get("properties", {}))


def test_unnamed_toxics_and_commas_mean_what_they_do_on_the_command_line(page, serve):
    by_form, by_command = serve(mock()), serve(mock())
    page.goto(by_form.admin)
    form = page.locator("#editor")
    for kind, scope, key, text in [
        ("error", "match", "model", "gpt-4o,gpt-4o-mini"),
        ("error", "when", "nth", "2, 3"),
        ("error", "match", "body", "a{1,2}"),
        ("outage", "match", "agent", "[red, 7]"),
    ]:
        button(page, "Add a toxic to p").click()
        form.locator("select").first.select_option(kind)
        form.get_by_text(scope, exact=True).click()
        form.locator("details[open]").get_by_label(key, exact=True).fill(text)
        button(form, "Save").dblclick()
        expect(form).to_be_hidden()
        assert by_command.cli("toxic", "add", f"{kind}:{scope}.{key}={text}").returncode == 0
    toxics = by_form.api("/proxies/p/toxics")
    assert toxics == by_command.api("/proxies/p/toxics")
    assert [each["name"] for each in toxics[:2]] == ["error_downstream", "error_downstream_2"]
    assert toxics[0]["match"] == {"model": ["gpt-4o", "gpt-4o-mini"]}


def test_a_name_that_no_url_can_address_is_refused(page, server):
    page.goto(server.admin)
    button(page, "Add a toxic to p").click()
    page.locator("#editor").get_by_label("name", exact=True).fill("..")
    page.keyboard.press("Enter")
    expect(page.locator("#editor").get_by_role("alert")).to_contain_text("no URL can address the name `..`")
    for route, rest in [
        ("/proxies", {"upstream": "mock"}),
        ("/proxies/p/toxics", {"type": "noop"}),
        ("/slos", {}),
        ("/scenarios", {"toxics": [{"type": "noop"}]}),
    ]:
        statuses = [server.call(route, "POST", {"name": name, **rest}).status for name in [".", "..", "..."]]
        assert [status < 300 for status in statuses] == [False, False, True], route
