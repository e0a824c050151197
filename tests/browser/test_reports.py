"""Each kind of report, in a real browser."""

import csv
import json
import sys
from xml.etree import ElementTree

from harness import agent

MARKUP = '=1+1 <img src=x> </td></table> ]]> | `x` & "y"'


def show(page, result):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((result.folder / "report.html").as_uri())
    assert asked == [page.url], "it needs no other file"
    return page.inner_text("body")


def charts(page):
    drawn = page.locator("figure").all()
    assert all(figure.locator("svg").bounding_box()["width"] > 200 for figure in drawn)
    return [figure.locator("b").inner_text() for figure in drawn]


def test_check_shows_a_failures_timeline_and_its_replay_does_too(page, experiment, shop):
    tool, flawed = ["--tool", f"SHOP_URL={shop.url}"], agent("shopper", "no_key")
    result = experiment("check", "--only", "lost_reply,rate_limit", *tool, agent=flawed)
    replay = result.folder / "lost_reply.json"
    assert "sent twice" in show(page, experiment("replay", replay, *tool, agent=flawed))
    text = show(page, result)
    assert page.inner_text("h1").startswith("FAIL")
    assert "sent twice with no Idempotency-Key" in text and "Make one idempotency key" in text
    assert [row.count("/charges") for row in page.locator("tr.cited").all_inner_texts()] == [1, 1]
    assert page.locator("tr.cited .bar.injected").count() == 1


def test_a_sweep_has_its_four_charts(page, experiment):
    arguments = ["--rates", "0,0.2,0.4", "--trials", 12, "--toxic", "outage", "--playbook", "default", "--seed", 1]
    result = experiment("sweep", *arguments, agent=agent("four_calls"))
    text = show(page, result)
    assert [title.split()[0] for title in charts(page)] == ["Success", "Latency", "Consistency", "Gain"]
    rows = result.results["rows"]
    assert len(rows) == 72 and "playbook" in text and "100" in text


def test_explore_shows_each_failure(page, experiment, shop):
    arguments = ["--only", "lost_reply", "--tool", f"SHOP_URL={shop.url}"]
    text = show(page, experiment("explore", *arguments, agent=agent("shopper", "no_key")))
    assert "Timeline of" in text and "toxiagent replay" in text
    assert page.locator(".bar.injected").count() >= 1


def test_a_scenario_charts_the_budget_over_its_phases(page, experiment, tmp_path):
    outage = {"name": "storm", "duration": "1500ms", "toxics": [{"type": "error", "toxicity": 0.3}]}
    scenario = {
        "name": "s",
        "phases": [{"name": "calm", "duration": "1s"}, outage, {"name": "after", "duration": "2s"}],
        "slos": [{"name": "attempts", "objective": 0.8, "window": "1s"}],
    }
    (tmp_path / "s.yaml").write_text(json.dumps(scenario))
    show(page, experiment("run", "--scenario", "s.yaml", agent=agent("four_calls")))
    assert [title.split()[:2] for title in charts(page)] == [["Error", "budget"]]
    assert {"calm", "storm", "after"} <= set(page.locator("svg text").all_text_contents())


def test_learn_shows_its_playbook(page, experiment):
    arguments = ["--trials", 6, "--toxic", "outage", "--playbook", "p.json", "--seed", 1]
    text = show(page, experiment("learn", *arguments, agent=agent("four_calls")))
    assert "The playbook" in text and "503" in text


def test_markup_stays_text_in_every_format(page, experiment, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps({"name": "s", "phases": [{"name": MARKUP, "requests": 2}]}))
    route = {"name": MARKUP, "match": {"operation": "chat"}}
    (tmp_path / "c.yaml").write_text(json.dumps({"proxies": [{"name": "p", "upstream": "mock", "routes": [route]}]}))
    script = f"import runpy; runpy.run_path({agent('four_calls')[-1]!r}) # {MARKUP}"
    command = [sys.executable, "-c", f"import sys; sys.path.append({agent('wire')[-1][:-7]!r}); {script}"]
    for arguments in [
        ["check", "--only", "outage", "--config", "c.yaml"],
        ["run", "--scenario", "s.yaml", "--toxic", "outage"],
        ["sweep", "--rates", "0.9", "--trials", 2, "--toxic", "outage"],
    ]:
        result = experiment(*arguments, agent=command)
        assert "<img src=x>" in show(page, result), result.output
        assert page.locator("img").count() == 0
        [junit], [markdown] = result.folder.glob("*.xml"), result.folder.glob("*.md")
        assert ElementTree.parse(junit).find(".//img") is None
        outside_code = [line for line in markdown.read_text().splitlines() if not line.startswith("    ")]
        assert not any("<img" in line for line in outside_code)
    with (result.folder / "raw_results.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert len(rows) == 2 and all(len(row) == len(header) for row in rows)
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row)
