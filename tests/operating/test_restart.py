"""What a restart and a reload keep, and what a damaged file or a full disk does."""

import contextlib
import http.client
import itertools
import json
import random
import shutil
import signal
import subprocess
import threading

import pytest
from game_day import TWO_PROXIES, begin, report_when, status_for, story
from harness import BINARY, ROOT, eventually

DECLARED = [{"name": "declared", "type": "error"}, {"name": "doomed", "type": "noop"}]
CONFIG = {
    "state": "state.json",
    "proxies": [{"name": "p", "upstream": "mock", "toxics": DECLARED}, {"name": "q", "upstream": "mock"}],
    "slos": [{"name": "chat", "min_events": 3, "on_exhausted": "stop_chaos"}],
}


def names(server, proxy="p"):
    return [toxic["name"] for toxic in server.api(f"/proxies/{proxy}/toxics")]


def rewrite(server, config):
    (server.folder / "proxies.yaml").write_text(config if isinstance(config, str) else json.dumps(config))


def shut_down_and_start(server):
    server.process.terminate()
    assert server.process.wait(30) == 0
    return server.start().wait_until_up()


def change_everything(server):
    server.api("/proxies/p/toxics/declared", "PATCH", {"toxicity": 0.5})
    server.remove("doomed")
    server.add("latency", {"latency": 1})
    server.api("/proxies/q", "DELETE")
    server.api(
        "/proxies", "POST", {"name": "r", "listen": "127.0.0.1:0", "upstream": "mock", "toxics": [{"type": "noop"}]}
    )
    server.api("/slos", "POST", {"name": "added", "objective": 0.5})
    server.api("/chaos", "PATCH", {"enabled": False, "level": 2, "seed": 7})


def settings(server):
    proxies = server.api("/proxies")
    # The config gives these any free port.
    for name in proxies.keys() & {"p", "q"}:
        del proxies[name]["listen"]
    return proxies, server.api("/slos"), server.api("/chaos")


def test_stopped_chaos_stays_stopped(serve):
    server = serve(CONFIG)
    server.api("/chaos", "PATCH", {"enabled": False})
    assert status_for(server.restart()) == 200
    assert status_for(server.restart()) == 200


def test_an_slo_that_has_stopped_chaos_keeps_that_and_its_window(serve):
    server = serve(CONFIG)
    assert [status_for(server) for _ in range(4)] == [503, 503, 503, 200]
    slo = shut_down_and_start(server).api("/slos/chat")
    assert (slo["good"], slo["bad"], slo["chaos_stopped"], status_for(server)) == (1, 3, True, 200)
    assert server.metric('slo_events_total{slo="chat",result="bad"}') == 0
    assert "the SLO chat has stopped chaos" in server.cli("status").stdout


def test_every_kind_of_change_is_kept_and_can_be_undone(serve):
    server = serve(CONFIG | {"seed": 1})
    original = settings(server)
    change_everything(server)
    changed = settings(server)
    assert settings(server.restart()) == changed
    assert (server.folder / "state.json").stat().st_mode & 0o077 == 0

    assert server.cli("reset", "--to-config").returncode == 0
    assert settings(server) == original == settings(server.restart())


def test_an_edit_of_the_config_wins_over_a_change_to_the_same_key_and_no_other(serve):
    server = serve(CONFIG)
    server.api("/proxies/p/toxics/declared", "PATCH", {"toxicity": 0.5, "enabled": False})
    server.stop()
    rewrite(
        server, CONFIG | {"proxies": [{"name": "p", "upstream": "mock", "toxics": [DECLARED[0] | {"toxicity": 0.1}]}]}
    )
    toxic = server.restart().api("/proxies/p/toxics/declared")
    assert (toxic["toxicity"], toxic["enabled"]) == (0.1, False)


def test_a_spent_toxic_stays_spent_and_a_ttl_runs_on(serve):
    server = serve({"state": "state.json", "proxies": TWO_PROXIES})
    server.add("error", when={"max_hits": 1}, ttl="1h")
    assert [status_for(server) for _ in range(2)] == [503, 200]
    before = server.api("/proxies/p/toxics/t")["stats"]
    after = shut_down_and_start(server).api("/proxies/p/toxics/t")["stats"]
    assert (before["spent"], after["spent"], status_for(server)) == (True, True, 200)
    assert after["expires_in_ms"] < before["expires_in_ms"]
    assert "spent" in server.cli("toxic", "list").stdout


def test_a_loaded_scenario_and_its_report_are_kept_and_its_toxics_are_not(serve):
    server = serve({"state": "state.json", "proxies": TWO_PROXIES})
    begin(server, toxics=[{"type": "error"}])
    assert status_for(server) == 503
    report = server.api("/scenarios/day/stop", "POST")["report"]
    assert report_when(server.restart(), "stopped") == report
    server.api("/scenarios/day/start", "POST")
    assert names(server.restart()) == []


def test_the_config_files_credentials_stay_out_of_the_state_file(serve):
    upstream = "http://127.0.0.1:1/v1?key=" + "a1b2" * 8
    server = serve({"state": "state.json", "proxies": [{"name": name, "upstream": upstream} for name in "pq"]})
    server.api("/proxies/p", "PATCH", {"enabled": False})
    server.api("/proxies/q", "DELETE")
    assert "a1b2" not in (server.folder / "state.json").read_text()


def test_fifty_kills_lose_no_acknowledged_change(serve):
    server = serve({"state": "state.json", "proxies": TWO_PROXIES})
    dice, numbers = random.Random(1), itertools.count(1)
    acknowledged = {}

    def keep_changing(name):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in numbers:
                server.api(f"/proxies/p/toxics/{name}", "PATCH", {"attributes": {"latency": number}})
                acknowledged[name] = number

    for name in "ab":
        server.add("latency", name=name)
    for _ in range(50):
        writers = [threading.Thread(target=keep_changing, args=[name]) for name in "ab"]
        for writer in writers:
            writer.start()
        threading.Event().wait(dice.uniform(0, 0.1))
        server.stop()
        for writer in writers:
            writer.join()
        server.start().wait_until_up()
        for name, number in acknowledged.items():
            assert server.api(f"/proxies/p/toxics/{name}")["attributes"]["latency"] >= number
    assert len(acknowledged) == 2


def test_the_first_versions_state_file_opens_whole(serve, tmp_path):
    state = shutil.copy(ROOT / "tests/formats/state-1.json", tmp_path)
    server = serve(CONFIG | {"state": state})
    assert server.api("/chaos") == {"enabled": False, "level": 2, "seed": 7}
    assert (list(server.api("/proxies")), names(server)) == (["p", "r"], ["declared", "t"])
    assert server.api("/proxies/p/toxics/declared")["toxicity"] == 0.5
    assert (server.api("/slos/chat")["chaos_stopped"], server.api("/slos/added")["objective"]) == (True, 0.5)
    assert server.api("/scenarios/day")["report"]["state"] == "stopped"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is damaged"),
        ('{"version":1,"kind":"state","changes":[', "is damaged"),
        ('{"version":1,"kind":"state","changes":7}', "is damaged"),
        ('{"version":2,"kind":"state"}', "version 2"),
        ('{"version":1,"kind":"replay"}', "not a state file"),
    ],
)
def test_a_damaged_or_newer_state_file_is_refused_by_name_and_left_as_it_is(tmp_path, content, cause):
    (tmp_path / "proxies.yaml").write_text(json.dumps(CONFIG))
    (tmp_path / "state.json").write_text(content)
    command = [BINARY, "serve", "--admin", "127.0.0.1:0"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert result.returncode == 2 and "state.json" in result.stderr and cause in result.stderr
    assert (tmp_path / "state.json").read_text() == content


def test_a_full_disk_loses_no_request_and_shows_in_metrics(serve):
    files = {"journal": {"file": "/dev/full"}, "admin": {"audit_file": "/dev/full"}, "state": "state.json"}
    server = serve({"proxies": TWO_PROXIES, **files})
    (server.folder / "state.json.new").symlink_to("/dev/full")
    reply = server.call("/chaos", "PATCH", {"enabled": False})
    assert reply.status == 200 and "a restart would lose this change" in reply.headers["Warning"]
    assert [status_for(server) for _ in range(30)] == [200] * 30
    eventually(lambda: server.metric("journal_unwritten_total") == 30, "the count")
    assert server.metric("audit_unwritten_total") == 1 and server.metric("state_write_failures_total") >= 1

    (server.folder / "state.json.new").unlink()
    eventually(lambda: '"enabled"' in (server.folder / "state.json").read_text(), "the late write")


def test_the_journal_file_survives_a_torn_line_and_its_ids_go_on(serve):
    server = serve({"proxies": TWO_PROXIES, "journal": {"file": "journal.jsonl"}})
    file = server.folder / "journal.jsonl"
    for _ in range(3):
        status_for(server)
    eventually(lambda: file.read_text().count("\n") == 3, "the lines")
    file.write_text(file.read_text()[:-20])
    status_for(server.restart())
    eventually(lambda: file.read_text().count("\n") == 4, "the next line")
    last = json.loads(file.read_text().splitlines()[3])
    assert (last["id"], last["call"]) == (4, 4)


def test_sighup_reopens_the_files_and_reads_the_scenarios_files_again(serve, tmp_path):
    day = tmp_path / "day.yaml"
    day.write_text("toxics: [{type: error}]")
    files = {"journal": {"file": "journal.jsonl"}, "admin": {"audit_file": "audit.jsonl"}}
    server = serve({"proxies": TWO_PROXIES, "scenarios": [str(day)], **files})
    day.write_text("{description: edited, toxics: [{type: error}]}")
    for name in ["journal.jsonl", "audit.jsonl"]:
        (server.folder / name).rename(server.folder / f"{name}.1")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.api("/scenarios/day")["description"] == "edited", "the reload")
    status_for(server)
    for name in ["journal.jsonl", "audit.jsonl"]:
        file = server.folder / name
        eventually(lambda file=file: file.exists() and file.read_text(), name)
        assert (server.folder / f"{name}.1").read_text() == ""


@pytest.mark.parametrize("content", ["", "# The proxies of", "seed: 1\n", "proxies:\n", "proxies:\n  - name: p"])
def test_a_half_written_config_closes_no_proxy(serve, content):
    server = serve({"proxies": TWO_PROXIES})
    rewrite(server, content)
    eventually(lambda: server.metric("config_reload_ok") == 0, "the refusal")
    assert [status_for(server, proxy=name) for name in "pq"] == [200, 200]

    rewrite(server, {"proxies": []})
    eventually(lambda: server.metric("config_reload_ok") == 1, "the reload")
    assert story(server) == [
        ("config", "config.refuse", "config"),
        ("config", "proxy.remove", "proxies/p"),
        ("config", "proxy.remove", "proxies/q"),
        ("config", "config.reload", "config"),
    ]


def test_a_reload_of_another_key_leaves_a_toxic_switched_off(serve):
    def config(**keys):
        return {"proxies": [{"name": "p", "upstream": "mock", "toxics": [{"name": "t", "type": "error", **keys}]}]}

    server = serve(config())
    server.api("/proxies/p/toxics/t", "PATCH", {"enabled": False})
    rewrite(server, config(attributes={"status": 500}))
    eventually(lambda: server.api("/proxies/p/toxics/t")["attributes"], "the reload")
    assert status_for(server) == 200


def test_status_says_that_a_reload_was_refused(serve):
    server = serve(CONFIG)
    assert "was refused" not in server.cli("status").stdout
    rewrite(server, {**CONFIG, "admin": {"audit_file": CONFIG["state"]}})
    eventually(lambda: "was refused" in server.cli("status").stdout, "the refusal")
    assert "state: must be another file" in server.log()
