"""The pytest plugin, in a user's own test run."""

import os
import re
import subprocess
import sys

from harness import BINARY, ROOT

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

def run_agent(llm, pay, headers={"Idempotency-Key": "k"}):
    os.environ.update(OPENAI_BASE_URL=llm, PAY=pay)
    chat({"model": "m", "messages": [{"role": "user", "content": "hi"}]})
    try:
        send("PAY", "/charges", {}, headers)
    except Failed:
        send("PAY", "/charges", {}, headers)
"""


def run_pytest(folder, tests, *flags):
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_user.py").write_text(f"from conftest import run_agent\n{tests}")
    paths = os.pathsep.join(str(ROOT / each) for each in ["python", "tests/sdk", "tests/sdk/agents"])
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
