"""MCP servers on standard input, under experiments."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, agent, eventually

SERVER = agent("stdio_server")
WRAPPED = [str(BINARY), "mcp", "--name", "shop", "--", *SERVER]
PYTHON = Path(sys.executable)
ON_PATH = os.environ | {"PATH": f"{PYTHON.parent}:{os.environ['PATH']}"}


def client(flaw, server):
    return agent("stdio_client", flaw, *server)


def verdicts(run):
    return {row["fault"]: row["verdict"] for row in run.results["checks"] if row["verdict"] != "skip"}


def test_a_server_gets_the_trials_variables_with_no_change_to_its_client(experiment, shop):
    # The agent has the same interpreter as its server, and must not be wrapped.
    command = [PYTHON.name, *client("none", [PYTHON.name, *SERVER[1:]])[1:]]
    flags = ["--tool", f"SHOP_URL={shop.url}", "--only", "lost_reply,outage"]
    run = experiment("check", *flags, "--mcp-command", PYTHON.name, agent=command, env=ON_PATH)
    assert run.check("lost_reply")["findings"][0]["kind"] == "duplicate_write"
    assert run.check("outage", f"stdio {PYTHON.name}-stdio_server.py")["tool"] == "charge"
    replay = run.check("lost_reply")["replay"]
    assert experiment("replay", replay, agent=command, env=ON_PATH).code == 1


def test_a_server_that_is_started_by_its_path_is_untested_until_it_is_wrapped(experiment, shop):
    flags = ["check", "--tool", f"SHOP_URL={shop.url}", "--only", "lost_reply"]
    run = experiment(*flags, agent=client("none", SERVER))
    assert run.code == 3 and "--mcp-command" in run.output
    assert verdicts(experiment(*flags, agent=client("none", WRAPPED))) == {"lost_reply": "fail"}

    run = experiment(*flags, "--mcp-command", "npx", agent=client("none", WRAPPED))
    assert "toxiagent mcp" in run.check("unused_tool", "npx")["hint"]


def test_a_sound_client_fails_nothing(experiment):
    run = experiment("check", "--max-wait", "20s", agent=client("none", WRAPPED))
    assert run.code == 0, run.output
    assert {"mcp_crash": "pass", "mcp_noise": "pass", "tool_error": "pass"}.items() <= verdicts(run).items()
    assert "rate_limit" not in verdicts(run)


@pytest.mark.parametrize(
    "flaw, fault, verdict, words",
    [
        ("calls_again", "mcp_crash", "fail", "twice"),
        ("waits_for_the_dead", "mcp_crash", "warn", "neither opened another nor exited"),
        ("parses_all", "mcp_noise", "warn", "not JSON"),
        ("has_no_deadline", "hang", "fail", "still waiting"),
    ],
)
def test_each_flaw_is_found(experiment, flaw, fault, verdict, words):
    flags = ["--max-wait", "1s"] if fault == "hang" else []
    run = experiment("check", "--only", fault, "--write", "charge", *flags, agent=client(flaw, WRAPPED))
    [row] = [row for row in run.results["checks"] if row["tool"] == "charge"]
    assert row["verdict"] == verdict and words in row["message"], run.output


@pytest.mark.parametrize("moment, charges", [("before", 0), ("after", 1)])
def test_a_server_dies_before_or_after_it_has_acted(experiment, tmp_path, moment, charges):
    (tmp_path / "charges").touch()
    run = experiment("run", "--toxic", f"mcp_crash:at={moment}", agent=client("none", WRAPPED))
    assert "The server has ended." in run.output
    assert (tmp_path / "charges").read_text().count("paid") == charges


@pytest.mark.parametrize(
    "server, words",
    [
        (["no-such-program"], "could not be started"),
        ([*SERVER, "broken"], "exited 7 before it had written anything"),
        ([*SERVER, "flood"], "flooded its output"),
        ([*SERVER, "huge"], "wrote a line that is over limits.body"),
    ],
)
def test_a_server_that_misbehaves_is_reported_and_nothing_is_left(experiment, tmp_path, server, words):
    (tmp_path / "small.yaml").write_text("limits: {body: 1MiB}")
    command = client("none", [BINARY, "mcp", "--name", "shop", "--", *server])
    run = experiment("check", "--config", "small.yaml", agent=command)
    assert run.code == 3 and f"shop {words}" in run.output
    assert not is_running(tmp_path)


def test_with_no_experiment_the_wrapper_is_the_command(tmp_path):
    ran = subprocess.run(
        [BINARY, "mcp", "--", "sh", "-c", "echo $PPID; cat; exit 5"], input=b"\xff", capture_output=True
    )
    assert (ran.returncode, ran.stdout) == (5, b"%d\n\xff" % os.getpid())
    # Nothing listens on port 1.
    ran = subprocess.run([BINARY, "mcp", "--admin", "127.0.0.1:1", "--", "echo", "up"], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "up\n") and "no proxy" in ran.stderr


def test_under_a_running_server_a_flood_is_logged_and_nothing_is_left(serve, tmp_path):
    server = serve({"proxies": []})
    command = client("none", [BINARY, "mcp", "--admin", server.admin, "--", *SERVER, "flood"])
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
    eventually(lambda: "flooded its output" in server.log(), "the log's line")
    assert not is_running(tmp_path)


def test_lines_that_are_no_requests_pass_as_they_are(serve):
    server = serve({"proxies": []})
    lines = (
        b'not json \xff\r\n\n{"jsonrpc": "2.0", "method": "notifications/x"}\n[{"jsonrpc":"2.0","id":1,"method":"a"}]\n'
    )
    lines += b"and no line end"
    command = [BINARY, "mcp", "--admin", server.admin, "--", "sh", "-c", "cat; exit 5"]
    ran = subprocess.run(command, input=lines, capture_output=True, timeout=30)
    assert (ran.returncode, ran.stdout) == (5, lines)


def is_running(folder):
    """Whether some process has the folder as its last argument."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().endswith(b"\0%s\0" % bytes(folder)):
                return True
        except OSError:
            continue
    return False


def test_the_wrapper_exits_with_its_server_though_a_helper_holds_the_output(serve, tmp_path):
    server = serve({"proxies": []})
    helper = f"{sys.executable} -c 'import time; time.sleep(600)' {tmp_path} &"
    command = [BINARY, "mcp", "--admin", server.admin, "--", "sh", "-c", f"{helper} cat; exit 5"]
    ran = subprocess.run(command, input=b"hello\n", capture_output=True, timeout=30)
    assert (ran.returncode, ran.stdout) == (5, b"hello\n") and not is_running(tmp_path)


@pytest.mark.parametrize("key, is_pointed", [("the-agents", True), ("its-own", False)])
def test_a_server_with_an_account_of_its_own_is_not_pointed_at_the_live_upstream(experiment, shop, key, is_pointed):
    server = f"env -i PATH=$PATH OPENAI_API_KEY={key} toxiagent mcp -- env"
    variables = os.environ | {"OPENAI_API_KEY": "the-agents"}
    run = experiment("run", "--upstream", shop.url, agent=["sh", "-c", server], env=variables)
    assert ("OPENAI_BASE_URL=" in run.output) == is_pointed and "ANTHROPIC_BASE_URL=" in run.output


def test_a_server_is_wrapped_once_though_its_agent_and_its_launcher_have_the_same_program(experiment):
    launcher = [PYTHON.name, "-c", f"import subprocess; subprocess.run({[PYTHON.name, *SERVER[1:]]})"]
    command = f"echo a prompt | {shlex.join([PYTHON.name, *client('none', launcher)[1:]])}"
    flags = ["--mcp-command", PYTHON.name, "--toxic", "mcp_noise"]
    run = experiment("run", *flags, agent=["sh", "-c", command], env=ON_PATH)
    assert (run.code, run.results["attempts"]) == (0, 3), run.output
