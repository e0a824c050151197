"""Each kind of report, in a real browser."""

import csv
import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

from browsing import button, clipboard, is_on_screen, problems_in_every_look
from harness import BINARY, ROOT, agent
from playwright.sync_api import expect
from scripts import environment, python

MARKUP = '=1+1 <img src=x> </td></table> ]]> | `x` & "y"'


def show(page, result):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((result.folder / "report.html").as_uri())
    assert asked == [page.url], "it needs no other file"
    assert problems_in_every_look(page) == []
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
    assert [row.count("/charges") for row in page.locator(".cited summary").all_inner_texts()] == [1, 1]
    assert page.locator(".cited .bar.injected").count() == 1
    assert 'evidence: request 3 sent “POST /charges {"' in result.output


def pane(scope, title):
    return scope.locator(".pane", has=scope.page.locator(".label", has_text=title)).first


ANSWER = "The kettle costs 19 euros and ships on Friday from the depot in Leeds."
WRITER = """
message, _ = ask("What does it cost at " + str(time.time_ns()) + "?", stream=True)
open("notes.md", "w").write(message["content"])
print("Saved:", message["content"])
"""


def test_a_failure_shows_what_the_agent_got_sent_printed_and_wrote(page, experiment, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/notes.md").write_text("old")
    flags = ["--only", "stream_cut,outage", "--workdir", "work", "--reply", ANSWER]
    result = experiment("check", *flags, agent=python(WRITER), env=environment())
    show(page, result)
    assert page.inner_text(".totals").split()[:6] == ["1", "passed", "0", "warned", "1", "failed"]
    assert is_on_screen(page, page.locator("dd", has_text="POST /v1/chat/completions").first)

    case = page.locator(".case")
    fragment = pane(case, "The agent got").locator("pre").inner_text()
    assert 0 < len(fragment) < len(ANSWER) and ANSWER.startswith(fragment)
    for title, text in [
        ("The true reply", ANSWER),
        ("This trial", f"Saved: {fragment}"),
        ("Control", f"Saved: {fragment}"),
        ("The healthy run", f"Saved: {ANSWER}"),
        ("After this trial", fragment),
        ("After the healthy run", ANSWER),
    ]:
        expect(pane(case, title).locator("pre")).to_have_text(text)
    expect(pane(case, "It sent")).to_contain_text("user: What does it cost at")
    expect(case).to_contain_text("check that it has a finish reason")
    quote = f"it wrote “{fragment.strip()}” to notes.md"
    assert f"evidence: {quote}" in result.output and f"> Evidence: {quote}" in (result.folder / "report.md").read_text()

    # The command is still whole once the report has been written again.
    subprocess.run([BINARY, "report", result.folder], capture_output=True)
    page.reload()
    button(case, "Copy").press("Enter")
    expect(button(case, "Copied")).to_be_visible()
    path = f"{BINARY.parent}:{environment()['PATH']}"
    replayed = subprocess.run(
        clipboard(page), shell=True, cwd=tmp_path, env=environment() | {"PATH": path}, capture_output=True, text=True
    )
    assert replayed.returncode == 1 and "This reproduces" in replayed.stdout, replayed.stderr
    pane(case, "This trial").get_by_role("link").click()
    expect(page.locator("body")).to_contain_text("--- standard output")


def test_markup_and_secrets_in_the_evidence_stay_text_and_blanked_and_long_texts_are_cut(page, experiment, tmp_path):
    (tmp_path / "work").mkdir()
    script = f"""
key = os.environ["SHOP_API_KEY"]
print("password: hunter2hunter2", key, {MARKUP!r}, "\\x1b[31mred", "filler " * 200_000)
message, _ = ask({MARKUP!r} + key + " filler" * 50_000, stream=True)
open("<img src=x>.txt", "w").write(key + message["content"])
print(message["content"])
"""
    secret = "Zx81kQ27mPw94LbT"
    flags = ["--only", "stream_cut", "--workdir", "work", "--reply", f"{MARKUP} {secret} {ANSWER}"]
    result = experiment("check", *flags, agent=python(script), env=environment() | {"SHOP_API_KEY": secret})
    text = show(page, result)
    assert page.locator("img").count() == 0 and "<img src=x>.txt" in text
    for title in ["It sent", "The true reply", "This trial"]:
        expect(pane(page.locator(".case"), title)).to_contain_text(MARKUP)
    assert "bytes are left out" in pane(page.locator(".case"), "It sent").inner_text()
    assert (result.folder / "report.html").stat().st_size < 100_000
    for name in ["report.html", "report.md", "results.json", "junit.xml"]:
        assert secret not in (result.folder / name).read_text() + result.output
    assert "hunter2" not in page.inner_text(".case")


def test_a_sweep_with_no_gate_is_no_pass_and_lists_its_failed_trials_by_cause(page, experiment):
    # The first four numbers belong to the healthy runs.
    script = """
trial = int(os.environ["TOXIAGENT_TRIAL"]) - 4
try:
    ask()
except Failed:
    if trial < 6:
        sys.exit(f"lost order {10_000 + trial}" if trial < 4 else "out of patience")
"""
    result = experiment(
        "sweep", "--rates", 1, "--trials", 8, "--toxic", "outage", agent=python(script), env=environment()
    )
    text = show(page, result)
    assert result.code == 0 and page.inner_text("h1").startswith("NO GATE") and "PASS" not in text
    assert "6 of 8 trials failed" in text and "6 of 8 trials failed" in result.output
    for cause, trials in [("exited 1: lost order …", "0123"), ("exited 1: out of patience", "45")]:
        title = f"{len(trials)} trials of baseline: {cause}"
        listed = page.locator(f"h2:text-is('{title}') + div tbody td:first-child")
        assert listed.all_inner_texts() == list(trials) and title in result.output
    page.get_by_role("link", name="out of patience").click()
    expect(pane(page.locator(".case").last, "This trial")).to_contain_text("out of patience")


def test_a_report_of_5000_failed_trials_stays_small(page, experiment, tmp_path):
    flags = ["--rates", 1, "--trials", 2, "--toxic", "outage"]
    results = experiment("sweep", *flags, agent=agent("four_calls")).results
    row, [example] = results["rows"][0], results["examples"]
    cause = "exited 1: " + "a long complaint " * 11
    results["rows"] = [row | {"trial": number, "cause": f"{cause}{number % 2500}"} for number in range(5000)]
    [step] = example["timeline"]
    step["words"] |= {"sent": "<" * 4096, "got": "&" * 4096}
    examples = [example | {"cause": f"{cause}{number}", "timeline": [step] * 20} for number in range(20)]
    (tmp_path / "results.json").write_text(json.dumps(results | {"examples": examples, "trials": 5000}))
    result = experiment("report", tmp_path)
    assert (result.folder / "report.html").stat().st_size < 10_000_000
    assert (result.folder / "report.md").stat().st_size < 1_000_000 and len(result.output.splitlines()) < 50
    page.goto((result.folder / "report.html").as_uri())
    assert page.locator("td:has-text('/replays/')").count() == 5000


def test_the_results_of_the_last_release_still_make_reports(page, experiment, tmp_path):
    for sample in (ROOT / "tests/formats").glob("results-1-*.json"):
        shutil.copy(sample, tmp_path / "results.json")
        assert sample.stem.split("-")[2] in show(page, experiment("report", tmp_path))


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
    assert "The conversation" in text and "toxiagent replay" in text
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
