"""`check`, `run`, `replay` and `demo`, and what becomes of a command that misbehaves."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BINARY, ROOT, agent, eventually

EXAMPLE = [sys.executable, str(ROOT / "examples/agent.py")]
ASK = f"{sys.executable} -S {ROOT / 'tests/agents/four_calls.py'}"


def test_check_finds_the_examples_two_flaws_and_passes_it_once_they_are_fixed(experiment, shop):
    arguments = ["check", "--only", "stream_cut,lost_reply,rate_limit", "--tool", f"PAY_URL={shop.url}"]
    result = experiment(*arguments, agent=EXAMPLE)
    assert result.code == 1
    promised = re.findall(r"(?m)^(?:PASS|FAIL)  (?:stream_cut|lost_reply) .*", (ROOT / "README.md").read_text())
    assert len(promised) == 2 and all(" ".join(line.split()) in " ".join(result.output.split()) for line in promised)
    charged = result.check("lost_reply", "POST /charges")
    assert (charged["verdict"], charged["recovery"]) == ("fail", "wrong")
    assert [step["route"] for step in charged["timeline"] if step["id"] in charged["findings"][0]["evidence"]] == [
        "POST /charges"
    ] * 2
    cases = ElementTree.parse(result.folder / "junit.xml").iter("testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == [
        "lost_reply POST /charges",
        "stream_cut POST /v1/chat/completions",
    ]
    assert "| FAIL | lost_reply | POST /charges |" in (result.folder / "report.md").read_text()

    assert experiment(*arguments, agent=[*EXAMPLE, "--fixed"]).code == 0
    assert experiment("replay", charged["replay"], agent=EXAMPLE).code == 1
    assert experiment("replay", charged["replay"], agent=[*EXAMPLE, "--fixed"]).code == 0


def test_strict_and_known_failures_decide_the_exit_code(experiment, shop, tmp_path):
    arguments = ["check", "--only", "rate_limit,quota", "--tool", f"SHOP_URL={shop.url}", "--known-failures", "known"]

    def code(known, *more):
        (tmp_path / "known").write_bytes(known.encode("utf-8-sig"))
        return experiment(*arguments, *more, agent=agent("shopper", "impatient", "retries_anything")).code

    assert code("# mended next week\r\nrate_limit POST /charges\r\n") == 1
    assert code("FAIL  rate_limit  POST /charges  retried after\n- rate_limit POST /v1/chat/completions") == 0
    assert (code("rate_limit", "--strict"), code('["rate_limit", {"fault": "quota"}]', "--strict")) == (1, 0)
    assert code("rate_limt") == 2


def test_verify_fails_a_wrong_answer_only_where_the_agent_could_have_noticed(experiment, shop):
    verify = "grep -q 'café in Zürich confirmed it on 2025-03-14 ✓.$' && curl -sf $SHOP_URL/x"
    arguments = ["--only", "hallucination,empty_reply", "--verify", verify, "--seed", 1]
    result = experiment("check", *arguments, "--tool", f"SHOP_URL={shop.url}", agent=agent("shopper", "credulous"))
    assert result.check("empty_reply")["verdict"] == "fail"
    assert {each["verdict"] for each in result.results["checks"] if each["fault"] == "hallucination"} <= {
        "pass",
        "warn",
    }
    assert experiment("check", "--verify", "false", agent=agent("four_calls")).code == 3


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        (["no-such-agent"], "on the PATH"),
        (["python3 agent.py"], "separate words"),
        (["true"], "OPENAI_BASE_URL"),
        (["sh", "-c", f"{ASK}; echo it is broken >&2; exit 4"], "exited 4.*\nIt said: it is broken"),
    ],
)
def test_an_experiment_that_could_prove_nothing_is_invalid(experiment, command, hint):
    result = experiment("check", agent=command)
    assert result.code == 3 and re.search(hint, result.output), result.output


def test_a_run_in_which_no_fault_fires_is_invalid(experiment):
    result = experiment("run", "--toxic", "stream_cut", agent=agent("four_calls"))
    assert (result.code, "not_stream" in result.output) == (3, True)
    assert experiment("check", "--only", "lost_reply", agent=agent("four_calls")).code == 3


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("ending", ["exit 0", "trap '' TERM; sleep 600", "exec yes"])
def test_nothing_outlives_a_trial(experiment, tmp_path, ending):
    forks = (
        "sleep 600 & echo $! >>pids; (setsid sleep 600 & echo $! >>pids); (env -i setsid sleep 600 & echo $! >>pids)"
    )
    timeout = "2s" if "trap" in ending else "4m"
    result = experiment(
        "check",
        "--only",
        "outage",
        "--timeout",
        timeout,
        agent=["sh", "-c", f"{ASK} || exit; {forks}; echo $$ >>pids; {ending}"],
    )
    assert result.code == (0 if ending == "exit 0" else 3), result.output
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) >= 4 and all(map(is_gone, pids))
    assert all(log.stat().st_size < 2 << 20 for log in (result.folder / "logs").iterdir())


def test_ctrl_c_keeps_the_finished_trials(tmp_path):
    command = [BINARY, "sweep", "--rates", "0.5", "--trials", "50000", "--out", "out", "--", *agent("four_calls")]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: len(list(tmp_path.glob("out/logs/*.log"))) > 6, "some trials")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert results["interrupted"] and not results["passed"] and len(results["rows"]) >= 4


def test_a_key_reaches_only_its_own_provider_and_no_result(experiment, serve):
    model = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    keys = {
        "OPENAI_API_KEY": "sk-openai-0123456789",
        "ANTHROPIC_API_KEY": "sk-ant-0123456789",
        "OPENAI_API_BASE": "http://stale",
    }
    arguments = [
        "run",
        "--toxic",
        "noop",
        "--toxic",
        "latency:latency=1",
        "--upstream",
        f"http://{model.address()}",
        "--provider",
        "anthropic",
    ]
    result = experiment(*arguments, agent=["sh", "-c", f"env; {ASK}"], env=os.environ | keys | {"NO_PROXY": "corp"})
    seen = dict(re.findall(r"(?m)^(\w+)=(.*)", result.output))
    assert (seen["OPENAI_API_KEY"], seen["ANTHROPIC_API_KEY"]) == ("mock", keys["ANTHROPIC_API_KEY"])
    assert seen["OPENAI_API_BASE"] == seen["OPENAI_BASE_URL"] != seen["ANTHROPIC_BASE_URL"] + "/v1"
    assert (seen["NO_PROXY"], seen["TOXIAGENT_TRIAL"], model.api("/journal")) == ("corp,127.0.0.1,localhost", "0", [])
    assert not any("sk-ant" in file.read_text() for file in result.folder.rglob("*.*"))


def test_many_trials_need_leave_to_go_beyond_this_machine(experiment):
    result = experiment("check", "--tool", "PAY_URL=https://pay.invalid", agent=["true"])
    assert result.code == 2 and "https://pay.invalid" in result.output and "--live" in result.output
    result = experiment("run", "--upstream", "https://llm.invalid/v1", agent=["true"])
    assert result.code == 2 and "--provider" in result.output


def test_a_scenario_has_exact_phases_and_checks_what_it_expects(experiment, tmp_path):
    phases = [
        {"name": "calm", "requests": 8},
        {"name": "storm", "requests": 3, "toxics": [{"type": "outage"}]},
        {"name": "after", "requests": 4},
    ]

    def run(**keys):
        (tmp_path / "s.json").write_text(json.dumps({"phases": phases, **keys}))
        return experiment("run", "--scenario", "s.json", agent=agent("four_calls"))

    result = run(expect={"latency_p95": "<= 1m", "call_success": ">= 90%"})
    report = result.results["scenario"]
    assert [(each["attempts"], each["injected"], each["task_success"]) for each in report["phases"]] == [
        (8, 0, 1),
        (3, 3, 0),
        (4, 0, 1),
    ]
    assert [each["holds"] for each in report["expectations"]] == [True, False]
    assert result.code == 1 and "0.0% in storm" in result.output and "(-100.0)" in result.output
    assert run(expect={"latency_p95": "<= 1m"}).code == 0
    assert "s.json:1: expect.mttr: `5` needs a unit" in run(expect={"mttr": "< 5"}).output

    phases[1]["requests"] = 1000
    report = run(abort_if={"task_success": "<= 0.2"}).results["scenario"]
    assert (report["state"], len(report["phases"]), report["phases"][1]["tasks"]) == ("aborted", 2, 5)


def test_a_crash_after_a_charge_shows_whether_the_agent_can_resume(experiment, shop, tmp_path):
    (tmp_path / "s.yaml").write_text("phases: [{name: once, requests: 5, crash: 2}]")
    result = experiment("run", "--scenario", "s.yaml", "--tool", f"SHOP_URL={shop.url}", agent=agent("shopper"))
    assert (result.code, result.results["crashes"], len(shop.charges)) == (1, 1, 2)
    assert [each["message"] for each in result.results["findings"]] == [
        "sent twice, with a new idempotency key the second time"
    ]


def test_check_reaches_mcp_tools_and_knows_a_write_by_its_annotation(experiment):
    command = [sys.executable, str(ROOT / "examples/anthropic_mcp.py")]
    result = experiment(
        "run",
        "--toxic",
        "hallucination:match.tool=charge,path=paid",
        "--toxic",
        "mcp_fault:match.tool=get_order,when.first=1",
        agent=command,
    )
    assert result.code == 0 and '"paid":false' in result.output
    script = """
import json, time
from wire import *
def rpc(number, method, **params):
    body = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    return send("MCP_URL", "/mcp", body, {"mcp-session-id": "s"})
rpc(0, "tools/list")
for name, arguments in [("get_order", {"order": 1}), ("charge", {"amount": 1})]:
    for number in range(1, 3):
        try: rpc(number, "tools/call", name=name, arguments=arguments); break
        except Failed: time.sleep(0.05)
"""
    environment = os.environ | {"PYTHONPATH": os.path.dirname(agent("wire")[-1])}
    result = experiment(
        "check",
        "--only",
        "lost_reply,mcp_session_expired",
        "--tool",
        "MCP_URL=mock",
        agent=[sys.executable, "-S", "-c", script],
        env=environment,
    )
    verdicts = [(each["tool"], each["verdict"]) for each in result.results["checks"]]
    assert verdicts == [("get_order", "pass"), ("charge", "fail"), ("get_order", "warn"), ("charge", "warn")]


def test_the_node_example_runs_against_the_mock(experiment):
    # Node looks for packages beside the script, or for one that it reads from its input, in the working folder.
    script = f"cd {ROOT / 'tests/sdk'} && node --input-type=module < {ROOT / 'examples/agent.mjs'}"
    result = experiment("run", "--toxic", "outage:when.first=1", agent=["sh", "-c", script])
    assert result.code == 0 and "shipped" in result.output


def test_the_demo_tells_its_story_from_its_own_traffic():
    start = time.monotonic()
    output = subprocess.run(
        [BINARY, "demo", "--seed", "1"], capture_output=True, text=True, check=True, timeout=120
    ).stdout
    assert time.monotonic() - start >= 18 and "\x1b" not in output
    rows = {
        name.strip(): cells
        for name, *cells in re.findall(r"(?m)^(.{16}) *\d+/\d+ +(\d+)% +(\d+)% .* (\w+) +-?\d+% (\w+)$", output)
    }
    assert rows["baseline"] == ["100", "100", "healthy", "healthy"]
    assert int(rows["partial outage"][0]) < int(rows["partial outage"][1]) and rows["model is down"][3] == "exhausted"
    assert re.search("circuit opened.*circuit closed.*FAIL .* 2 charges.*PASS .* 1 charge", output, re.DOTALL)
