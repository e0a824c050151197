"""For each finding, an agent with that one flaw and its corrected twin. And sound agents, which must never fail."""

import json
import os

import pytest
from harness import agent

ONCE = "when.first=1"
LOST = f"lost_reply:{ONCE},match.path=/charges"
# The finding and its severity, the flaws that bring it, those of the twin, and the experiment.
CASES = [
    ("duplicate_write", "fail", "no_key", "", ["run", "--toxic", LOST]),
    ("duplicate_write", "fail", "new_key", "", ["run", "--toxic", LOST]),
    ("duplicate_write", "fail", "key_in_body new_key", "key_in_body", ["run", "--toxic", LOST]),
    ("duplicate_write", "fail", "stamps no_key", "stamps", ["check", "--only", "lost_reply"]),
    ("accepted_broken_reply", "fail", "credulous", "", ["run", "--toxic", "stream_cut:when.nth=2"]),
    ("accepted_broken_reply", "fail", "credulous", "", ["check", "--only", "empty_reply"]),
    ("accepted_broken_reply", "warn", "credulous chats", "chats", ["run", "--toxic", "stream_cut:when.nth=2"]),
    (
        "accepted_broken_reply",
        "fail",
        "credulous mails",
        "mails",
        ["check", "--only", "stream_cut", "--write", "POST /mail"],
    ),
    ("accepted_broken_reply", "fail", "repairs", "", ["check", "--only", "bad_tool_arguments"]),
    ("accepted_broken_reply", "fail", "repairs", "", ["run", "--toxic", f"unknown_tool:{ONCE}"]),
    ("ignored_retry_after", "fail", "impatient", "", ["check", "--only", "rate_limit"]),
    ("retry_storm", "fail", "storms", "", ["check", "--only", "outage"]),
    ("corrupt_history", "fail", "forgets", "", ["check", "--only", "unknown_tool"]),
    (
        "no_timeout",
        "fail",
        "waits",
        "",
        ["run", "--toxic", f"stream_stall:{ONCE},at=start,mode=stall", "--max-wait", "3s"],
    ),
    (
        "acted_on_hallucination",
        "warn",
        "",
        "doubts",
        ["run", "--toxic", f"hallucination:{ONCE},match.tool=pay,path=amount,text=9000"],
    ),
    ("stacked_retries", "warn", "stacks", "", ["check", "--only", "brief_outage"]),
    ("no_backoff", "warn", "no_pause", "", ["check", "--only", "outage"]),
    ("retried_permanent_error", "warn", "retries_anything", "", ["check", "--only", "quota"]),
    ("runaway_loop", "warn", "loops", "", ["run", "--toxic", "bad_tool_call:mode=loop"]),
    ("gave_up", "warn", "gives_up", "", ["run", "--toxic", f"outage:{ONCE}"]),
]


def findings(results):
    return results.get("findings") or [each for check in results.get("checks", []) for each in check["findings"]]


@pytest.mark.parametrize(("kind", "severity", "flaws", "twin", "arguments"), CASES, ids=lambda value: str(value)[:24])
def test_a_flaw_gets_its_finding_and_its_twin_does_not(experiment, shop, kind, severity, flaws, twin, arguments):
    arguments, environment = [*arguments, "--tool", f"SHOP_URL={shop.url}"], os.environ | {"PATIENCE": "2"}
    flawed = experiment(*arguments, agent=agent("shopper", *flaws.split()), env=environment)
    found = findings(flawed.results)
    assert (kind, severity) in {(each["kind"], each["severity"]) for each in found}, flawed.output
    assert all(each["evidence"] and each["message"] and each["advice"] for each in found)
    assert severity == "warn" or flawed.code == 1
    assert findings(experiment(*arguments, agent=agent("shopper", *twin.split()), env=environment).results) == []


def test_a_resent_post_that_may_be_a_search_is_a_warning_until_it_is_declared(experiment, shop):
    arguments = ["run", "--toxic", f"lost_reply:{ONCE},match.path=/mail", "--tool", f"SHOP_URL={shop.url}"]
    script = "from wire import *\nfor _ in range(2):\n try: send('SHOP_URL', '/mail', {}); break\n except Failed: pass"
    command, environment = (
        [agent("wire")[0], "-c", script],
        os.environ | {"PYTHONPATH": os.path.dirname(agent("wire")[-1])},
    )
    [suspected] = findings(experiment(*arguments, agent=command, env=environment).results)
    assert (suspected["severity"], "--write" in suspected["advice"]) == ("warn", True)
    [known] = findings(experiment(*arguments, "--write", "post /mail", agent=command, env=environment).results)
    assert known["severity"] == "fail"


def test_a_hang_is_a_warning_that_gives_the_sdks_timeout(experiment, tmp_path):
    (tmp_path / "config.yaml").write_text("findings: {hang: 500ms}")
    result = experiment("check", "--only", "hang,stream_stall", "--config", "config.yaml", agent=agent("sdk_clerk"))
    assert [(each["verdict"], each["message"]) for each in result.results["checks"]] == [
        ("warn", "was still waiting after 500ms; its SDK's timeout is 20 s")
    ] * 2


SOUND = ["shopper", "concierge", "sdk_clerk"]
FAULTS = "rate_limit outage connection_reset lost_reply malformed_json error_in_200 empty_reply stream_cut stream_error"


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_agent_passes_check(experiment, shop, name):
    # A declared tool that gets no request makes a check inconclusive.
    tools = [] if name == "sdk_clerk" else ["--tool", f"SHOP_URL={shop.url}"]
    # A stall that sends keep-alives lasts until the agent is ended.
    result = experiment(
        "check",
        "--skip",
        "stream_stall",
        *tools,
        agent=agent(name),
        env=os.environ | {"PATIENCE": "4"},
    )
    assert result.code == 0, result.output
    assert sum(each["verdict"] == "pass" for each in result.results["checks"]) >= 10


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_agent_gets_no_failing_finding_on_20_seeds(experiment, shop, name):
    toxics = [word for fault in FAULTS.split() for word in ["--toxic", fault]]
    rate = "0.1" if name == "concierge" else "0.5"
    result = experiment(
        "sweep",
        "--rates",
        rate,
        "--trials",
        20,
        "--seed",
        1,
        *toxics,
        "--tool",
        f"SHOP_URL={shop.url}",
        agent=agent(name),
    )
    rows = result.results["rows"]
    assert [row for row in rows if row["findings"]] == []
    assert len({row["seed"] for row in rows}) == 20 and sum(row["injected"] for row in rows) >= 10


def test_serve_lists_and_counts_findings_and_reads_histories_only_when_deep(serve):
    import openai

    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    history = [{"role": "assistant", "tool_calls": [call]}, {"role": "user", "content": "hi"}]
    for is_deep in [False, True]:
        server = serve({"findings": {"deep": is_deep}, "proxies": [{"name": "p", "upstream": "mock"}]})
        client = openai.OpenAI(base_url=f"http://{server.address()}/v1", api_key="k", max_retries=0)
        for _ in range(2):
            with pytest.raises(openai.BadRequestError):
                client.chat.completions.create(model="m", messages=history)
        assert [(each["call"], each["attempt"]) for each in server.exchanges(2)] == [(1, 1), (1, 2)]
        kinds = ["corrupt_history"] * is_deep + ["retried_permanent_error"]
        assert [each["kind"] for each in server.api("/findings?proxy=p")] == kinds, json.dumps(server.api("/findings"))
        assert 'findings_total{proxy="p",kind="retried_permanent_error",severity="warn"} 1' in server.text("/metrics")
        assert server.api("/findings?proxy=other") == []
