"""The pytest plugin, in a user's own test run."""

import os
import re
import socket
import subprocess
import sys

from harness import BINARY, ROOT, eventually

CONFTEST = """
import pytest
from harness import Shop
from wire import Failed, chat, os, send

@pytest.fixture
def shop():
    with Shop() as server:
        yield server

@pytest.fixture
def payments_url(shop): return shop.url

@pytest.fixture
def charges(shop): return shop.charges

def run_agent(llm, pay, headers={"Idempotency-Key": "k"}, path="/charges"):
    os.environ.update(OPENAI_BASE_URL=llm, PAY=pay)
    chat({"model": "m", "messages": [{"role": "user", "content": "hi"}]})
    try:
        send("PAY", path, {}, headers)
    except Failed:
        send("PAY", path, {}, headers)
"""


def run_pytest(folder, tests, *flags):
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_user.py").write_text(f"from conftest import run_agent\n{tests}")
    paths = os.pathsep.join(str(ROOT / each) for each in ["python", "tests/support", "tests/agents"])
    environment = {"PYTHONPATH": paths, "TOXIAGENT_BINARY": str(BINARY), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "toxiagent.pytest_plugin", "-p", "xdist.plugin", *flags]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200).stdout


def documented_test():
    return re.search(r"```python\n(def test.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]


def test_the_manuals_test_passes_side_by_side(tmp_path):
    tests = "".join(documented_test().replace("def test", f"def test_{number}") for number in range(6))
    assert re.search(r"= 6 passed in", output := run_pytest(tmp_path, tests, "-n", "2")), output


def test_a_flawed_agent_fails_with_its_seed_and_journal(tmp_path):
    test = documented_test().replace("pay=pay.url", "pay=pay.url, headers={}").replace("== 1", "== 2")
    output = run_pytest(tmp_path, test, "--toxiagent-seed", "7")
    assert "fail duplicate_write on POST /charges" in output and "= 1 failed in" in output, output
    assert "--toxiagent-seed 7" in output and "POST /charges attempt 1: None dropped [lost_reply]" in output
    assert "does not compare the agent's output with a control run" in output


def test_a_toxic_that_never_fired_fails_the_test_even_if_it_was_removed(tmp_path):
    tests = """
def test_idle(toxiagent):
    toxiagent.llm.toxic("error", status=503, match={"path": "/nowhere"})

def test_removed(toxiagent):
    toxiagent.llm.toxic("outage").remove()

def test_declared(toxiagent):
    toxiagent.proxy("mock", toxics=[{"name": "declared", "type": "error"}])

def test_excused(toxiagent):
    toxiagent.llm.toxic("usage_limit", requests=5, must_fire=False)

def test_reset(toxiagent, payments_url):
    pay = toxiagent.proxy(payments_url)
    pay.toxic("lost_reply", when={"first": 1})
    run_agent(toxiagent.llm.url, pay.url)
    toxiagent.call("POST", "/reset")

def test_misspelt(toxiagent):
    toxiagent.llm.toxic("latency", latancy=100)
"""
    output = run_pytest(tmp_path, tests, "-n", "2")
    assert all(f"`{name}` never fired" in output for name in ["error", "outage", "declared"]), output
    assert "latancy" in output and "1 failed, 5 passed, 3 errors" in output


def test_the_toxics_of_a_new_proxy_take_must_fire(tmp_path):
    tests = """
def test_each(toxiagent):
    toxics = [{"type": "latency", "must_fire": False}, {"name": "wanted", "type": "latency", "stream": "upstream"}]
    toxiagent.proxy("mock", toxics=toxics)
    assert "must_fire" in toxics[0]

def test_all(toxiagent):
    toxiagent.proxy("mock", toxics=[{"type": "error"}, {"type": "outage"}], must_fire=False)

def test_all_but_one(toxiagent):
    toxics = [{"type": "error"}, {"name": "insisted", "type": "latency", "must_fire": True}]
    toxiagent.proxy("mock", toxics=toxics, must_fire=False)
"""
    output = run_pytest(tmp_path, tests)
    assert set(re.findall(r"`(\w+)` never fired", output)) == {"wanted", "insisted"}, output
    assert "3 passed, 2 errors" in output


def test_what_proves_nothing_does_not_pass(tmp_path):
    tests = """
import pytest
from toxiagent import ToxiagentError

@pytest.mark.parametrize(("write", "complaint"), [("POST /a/{id}", "fail duplicate"), ("POST /typo", "no request")])
def test_write(toxiagent, payments_url, write, complaint):
    pay = toxiagent.proxy(payments_url, writes=[write])
    pay.toxic("lost_reply", when={"first": 1})
    run_agent(toxiagent.llm.url, pay.url, headers={}, path="/a/17")
    with pytest.raises(AssertionError, match=complaint):
        toxiagent.assert_no_findings(severity="fail")

def test_no_traffic(toxiagent):
    with pytest.raises(AssertionError, match="no request"):
        toxiagent.assert_no_findings()

def test_a_refusal_changes_nothing(toxiagent):
    toxic = toxiagent.llm.toxic("latency", latency=1, must_fire=False)
    before = toxiagent.call("GET", "/proxies")
    with pytest.raises(ToxiagentError, match="jiter"):
        toxiagent.llm.toxic("latency", latency=300, jiter=1)
    with pytest.raises(ToxiagentError, match="jiter"):
        toxic.update(latency=300, jiter=1, when={"first": 1})
    assert toxiagent.call("GET", "/proxies") == before and "# TYPE" in toxiagent.call("GET", "/metrics")

def test_a_namesake_is_another_toxic(toxiagent, payments_url):
    pay = toxiagent.proxy(payments_url)
    pay.toxic("lost_reply", match={"path": "/nowhere"})
    toxiagent.call("POST", "/reset")
    pay.toxic("lost_reply", when={"first": 1})
    run_agent(toxiagent.llm.url, pay.url)
"""
    output = run_pytest(tmp_path, tests)
    assert "`lost_reply` never fired" in output and "5 passed, 1 error" in output, output


def test_the_server_ends_with_a_process_that_is_killed():
    script = "import sys, toxiagent; server = toxiagent.Server(); print(server.url, flush=True); sys.stdin.read()"
    environment = {"PYTHONPATH": str(ROOT / "python"), "TOXIAGENT_BINARY": str(BINARY)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        port = int(process.stdout.readline().rsplit(b":", 1)[1])
        process.kill()

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    eventually(is_closed, "the server's end")
