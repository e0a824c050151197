"""`check` on an agent that talks over a WebSocket."""

import sys

import pytest
from harness import ROOT

TALKER = [sys.executable, ROOT / "tests/agents/talker.py"]


@pytest.fixture
def websocket_url(websocket_url):
    return websocket_url.replace("http", "ws")


def test_an_agent_that_reconnects_passes_every_fault(experiment, websocket_url):
    run = experiment("check", "--tool", f"LIVE_URL={websocket_url}", agent=[*TALKER, "reconnects"])
    verdicts = {row["fault"]: row["verdict"] for row in run.results["checks"] if row["verdict"] != "skip"}
    faults = ["rate_limit", "brief_outage", "outage", "hang", "connection_reset", "websocket_drop"]
    assert verdicts == dict.fromkeys(faults, "pass"), run.output
    assert run.check("websocket_drop")["message"] == "recovered on attempt 2"


def test_an_agent_that_waits_on_a_dead_connection_is_named(experiment, websocket_url):
    flags = ["--tool", f"LIVE_URL={websocket_url}", "--only", "websocket_drop"]
    run = experiment("check", *flags, agent=[*TALKER, "waits"])
    row = run.check("websocket_drop")
    assert row["verdict"] == "warn" and "no_timeout" in [finding["kind"] for finding in row["findings"]]


def test_a_wire_toxic_in_a_tunnel_counts_as_fired(experiment, websocket_url):
    flags = ["--tool", f"LIVE_URL={websocket_url}", "--toxic", "limit_data:bytes=20,when.first=1"]
    run = experiment("run", *flags, agent=[*TALKER, "reconnects"])
    assert (run.code, run.results["injected"]) == (0, 1)


def test_a_recording_says_that_it_cannot_hold_a_websocket(experiment, websocket_url):
    run = experiment(
        "check", "--tool", f"LIVE_URL={websocket_url}", "--record", "t.jsonl", agent=[*TALKER, "reconnects"]
    )
    assert run.code == 3 and "GET / is a WebSocket" in run.output


@pytest.mark.parametrize(("verify", "verdict"), [([], "warn"), (["--verify", "true"], "pass")])
def test_a_second_connection_to_a_route_that_writes_needs_a_verifier(experiment, websocket_url, verify, verdict):
    flags = ["--tool", f"LIVE_URL={websocket_url}", "--only", "websocket_drop", "--write", "GET /", *verify]
    assert experiment("check", *flags, agent=[*TALKER, "reconnects"]).check("websocket_drop")["verdict"] == verdict


def test_a_session_that_is_shorter_than_its_close_frame_is_still_cut_in_its_work(experiment, websocket_url):
    script = """
import os, websockets.sync.client
with websockets.sync.client.connect(os.environ["LIVE_URL"], compression=None) as socket:
    socket.send("k")
    print(socket.recv(10))
"""
    flags = ["--tool", f"LIVE_URL={websocket_url}", "--only", "websocket_drop"]
    row = experiment("check", *flags, agent=[sys.executable, "-c", script]).check("websocket_drop")
    assert (row["verdict"], row["recovery"]) == ("warn", "stopped_safely")
