"""Scenarios and brakes that hold for a whole fleet."""

import json
import os
import signal
import subprocess
from datetime import datetime

import pytest
from fleet import ask, free_port, running, wait_for_store
from game_day import TWO_PROXIES, begin, report_when, status_for, stays, story, traffic
from harness import BINARY, eventually

ERROR = {"type": "error"}
BRAKE = {"name": "chat", "min_events": 3, "on_exhausted": "stop_chaos"}


def test_one_replicas_stop_chaos_stops_the_fleet_and_a_latecomer_until_it_is_reset(fleet):
    with fleet.redis():
        a, b = (fleet.replica(ERROR, slos=[BRAKE]) for _ in range(2))
        assert [status_for(a) for _ in range(4)] == [503, 503, 503, 200]
        eventually(lambda: b.metric('slo_chaos_stopped{slo="chat"}') == 1, "the stop")
        assert [status_for(b), status_for(a.restart())] == [200, 200]
        b.api("/slos/chat/reset", "POST")
        eventually(lambda: not a.api("/slos/chat")["chaos_stopped"], "the reset")
        assert status_for(a) == 503


def test_a_store_that_loses_its_data_lets_no_chaos_go_on(fleet):
    with fleet.redis():
        a, b = (fleet.replica(ERROR, slos=[BRAKE]) for _ in range(2))
        for _ in range(3):
            status_for(a)
        eventually(lambda: b.api("/slos/chat")["chaos_stopped"], "the stop")
        fleet.command("FLUSHALL")
        assert stays(lambda: [status_for(a), status_for(b)]) == [200, 200]


def test_a_store_that_refuses_scripts_is_not_up_but_still_shares_toggles(fleet):
    with fleet.redis():
        a, b = fleet.replica(), fleet.replica()
        wait_for_store(1, a, b)
        fleet.command("ACL", "SETUSER", "default", "-@scripting")
        wait_for_store(0, a, b)
        assert "store down" in a.cli("status").stdout
        a.add("error")
        eventually(lambda: status_for(b) == 503, "the toxic")
        assert stays(lambda: a.metric("store_up")) == 0 and a.log().count("refused a command") == 1
        fleet.command("ACL", "SETUSER", "default", "+@all")
        wait_for_store(1, a, b)


def test_a_change_that_is_not_shared_says_so(fleet):
    with fleet.redis():
        server = fleet.replica()
        assert server.call("/chaos", "PATCH", {"level": 2}).headers["Warning"] is None
        assert "each replica's own" in server.call("/slos", "POST", {"name": "s"}).headers["Warning"]
    wait_for_store(0, server)
    assert "not shared: the store is down" in server.cli("toxic", "add", "error").stderr


def test_any_replica_can_start_stop_and_report_a_scenario(fleet):
    with fleet.redis():
        a, b = fleet.replica(), fleet.replica()
        a.api("/scenarios", "POST", {"name": "day", "toxics": [ERROR]})
        eventually(lambda: b.call("/scenarios/day/start", "POST").status == 200, "the definition")
        report_when(a, "running")
        late = fleet.replica()
        assert [status_for(server) for server in [a, a, b, late]] == [503] * 4
        for server in [a, b, late]:
            server.exchanges(1)
        a.api("/reset", "POST")
        reports = [report_when(server, "stopped") for server in [a, b, late]]
        assert reports == [reports[0]] * 3 == [report_when(fleet.replica(), "stopped")] * 3
        assert (reports[0]["phases"][0]["attempts"], status_for(b)) == (4, 200)


def test_the_others_finish_a_scenario_whose_replica_has_died(fleet):
    with fleet.redis():
        a, b = (fleet.replica(findings={"retry_window": "1s"}) for _ in range(2))
        begin(a, phases=[{"name": "first", "requests": 2}, {"name": "second", "requests": 1, "toxics": [ERROR]}])
        assert status_for(a) == 200
        eventually(lambda: b.call("/scenarios/day").status == 200, "the run")
        eventually(lambda: report_when(b, "running")["phases"][0]["attempts"] == 1, "the first request")
        a.stop()
        assert [status_for(b) for _ in range(3)] == [200, 503, 200]
        assert [phase["attempts"] for phase in report_when(b, "finished")["phases"]] == [2, 1]


def test_a_report_says_that_a_replica_died_but_not_that_one_left(fleet):
    with fleet.redis():
        a = fleet.replica()
        for end, is_partial in [(subprocess.Popen.terminate, False), (subprocess.Popen.kill, True)]:
            begin(a, toxics=[ERROR])
            b = fleet.replica()
            eventually(lambda b=b: status_for(b) == 503, "the run")
            end(b.process)
            b.process.wait()
            # A replica counts as gone after three seconds.
            stays(lambda: a.api("/scenarios/day")["running"], 4.5)
            a.api("/scenarios/day/stop", "POST")
            assert report_when(a, "stopped").get("partial", False) == is_partial


def test_to_edit_or_remove_an_slo_does_not_let_the_fleets_chaos_go_on(fleet):
    with fleet.redis():
        a, b = (fleet.replica(ERROR, slos=[BRAKE]) for _ in range(2))
        for _ in range(3):
            status_for(a)
        eventually(lambda: b.api("/slos/chat")["chaos_stopped"], "the stop")
        a.api("/slos/chat", "DELETE")
        assert stays(lambda: status_for(b)) == 200
        a.api("/slos", "POST", {**BRAKE, "objective": 0.5})
        eventually(lambda: a.api("/slos/chat")["chaos_stopped"], "the stop of the new one")


def test_a_stop_of_all_chaos_outlives_the_stores_outage_and_a_restart(fleet):
    with fleet.redis() as redis:
        a, b = (fleet.replica(ERROR, state="state.json") for _ in range(2))
        for enabled in [False, True]:
            b.api("/chaos", "PATCH", {"enabled": enabled})
            eventually(lambda enabled=enabled: a.api("/chaos")["enabled"] == enabled, "the switch")
        redis.send_signal(signal.SIGSTOP)
        wait_for_store(0, a)
        a.api("/chaos", "PATCH", {"enabled": False})
        a.stop()
        redis.send_signal(signal.SIGCONT)
        assert status_for(a.start().wait_until_up()) == 200
        eventually(lambda: status_for(b) == 200, "the stop")


def test_a_restart_does_not_send_a_change_again_that_another_has_replaced(fleet):
    with fleet.redis():
        a, b = (fleet.replica(state="state.json") for _ in range(2))
        a.api("/chaos", "PATCH", {"level": 2})
        state = (a.folder / "state.json").read_text()
        eventually(lambda: b.api("/chaos")["level"] == 2, "the first change")
        a.stop()
        (a.folder / "state.json").write_text(state)
        b.api("/chaos", "PATCH", {"level": 3})
        stays(lambda: b.api("/chaos")["level"], 0.5)
        a.start().wait_until_up()
        assert stays(lambda: [each.api("/chaos")["level"] for each in [a, b]]) == [3, 3]


@pytest.mark.parametrize("path", ["/scenarios/full_outage/stop", "/reset", "/reset?proxy=p"])
def test_a_stop_holds_that_comes_before_a_replica_has_heard_of_the_run_or_just_before_its_death(fleet, path):
    with fleet.redis():
        a, b = (fleet.replica(state="state.json") for _ in range(2))
        a.api("/scenarios/full_outage/start", "POST")
        eventually(lambda: fleet.command("HLEN", "toxiagent:runs") == "1\n", "the announcement")
        b.api(path, "POST")
        b.restart()
        eventually(lambda: [status_for(a), status_for(b)] == [200, 200], "the stop")
        assert not a.api("/scenarios/full_outage")["running"]


def test_a_teams_scenario_keeps_to_its_proxies_on_a_replica_that_has_more(fleet):
    admin = {"tokens": [{"name": "team", "token": "of-team", "role": "operate", "proxies": ["p"]}]}
    with fleet.redis():
        a, b = fleet.replica(admin=admin), fleet.replica(proxies=TWO_PROXIES)
        a.token = "of-team"
        begin(a, toxics=[ERROR])
        eventually(lambda: status_for(b) == 503, "the run")
        assert status_for(b, proxy="q") == 200


def test_a_restart_does_not_bring_an_older_scenario_back(fleet):
    with fleet.redis():
        a, b = (fleet.replica(state="state.json") for _ in range(2))
        a.api("/scenarios", "POST", {"name": "day", "description": "old", "toxics": [ERROR]})
        eventually(lambda: b.call("/scenarios/day").status == 200, "the definition")
        a.stop()
        b.api("/scenarios", "POST", {"name": "day", "description": "new", "toxics": [ERROR]})
        eventually(lambda: "new" in fleet.command("HGET", "toxiagent:scenarios", "day"), "the change")
        a.start().wait_until_up()
        assert stays(lambda: [each.api("/scenarios/day")["description"] for each in [a, b]]) == ["new", "new"]


def test_a_game_day_on_two_replicas_over_tls_aborts_on_both_and_spares_the_other_team(serve, tmp_path):
    subprocess.run([BINARY, "certs", "--dir", tmp_path], check=True, stdout=subprocess.DEVNULL)
    port = free_port()
    tls = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no", "--bind", "127.0.0.1", "--save", ""]
    files = ["--tls-cert-file", "localhost.pem", "--tls-key-file", "localhost-key.pem"]
    config = {
        "store": f"rediss://localhost:{port}",
        "store_tls": {"ca": str(tmp_path / "ca.pem")},
        "admin": {"tokens": [{"name": "red-team", "token": "of-red", "role": "operate", "proxies": ["p"]}]},
        "proxies": TWO_PROXIES,
    }
    phases = [{"name": "baseline", "duration": "2s"}, {"name": "outage", "duration": "1h", "toxics": [ERROR]}]
    with running("redis-server", *tls, *files, port=port, folder=tmp_path):
        a, b = serve(config), serve(config)
        a.token = b.token = "of-red"
        with traffic(a, b, agent="blue") as bystanders:
            begin(a, match={"proxy": "p", "agent": "red"}, phases=phases, abort_if={"call_success": "<= 0.5"})
            eventually(lambda: all(each.api("/proxies/p/toxics") for each in [a, b]), "the outage")
            # Neither replica alone has the five events that an abort needs.
            assert [status_for(server) for server in [a, b, a, b, a]] == [503] * 5
            reports = [report_when(server, "aborted") for server in [a, b]]
        assert reports[0] == reports[1] and reports[0]["phases"][1]["calls"] == 5
        assert set(bystanders) == {200} and [status_for(a), status_for(b)] == [200, 200]

        condition = datetime.fromisoformat(a.api("/journal?agent=red&outcome=error")[-1]["time"])
        for server in [a, b]:
            trail = server.api("/audit")
            steps = ["add", "start", "phase", "phase", "abort", "end"]
            assert [entry["action"] for entry in trail] == [f"scenario.{step}" for step in steps]
            assert [entry["caller"]["name"] for entry in trail[:2]] == ["red-team"] * 2
            assert trail[3]["after"]["toxics"][0]["type"] == "error"
            assert trail[4]["after"] == {"aborted_by": "call_success <= 0.5"}
            print("aborted after", datetime.fromisoformat(trail[4]["time"]) - condition)


def test_the_trail_of_each_replica_names_who_changed_a_toxic(fleet):
    with fleet.redis():
        a, b = (fleet.replica(admin={"token": "sesame-too"}) for _ in range(2))
        a.token = b.token = "sesame-too"
        a.add("error")
        eventually(lambda: story(b) == [("admin", "toxic.add", "proxies/p/toxics/t")], "the addition")
        b.api("/reset", "POST")
        eventually(lambda: story(a)[-1] == ("admin", "toxic.remove", "proxies/p/toxics/t"), "the reset")
        assert a.api("/audit")[-1]["caller"]["through_store"]


@pytest.mark.parametrize("password", ["a/b", "a#b", "a?b"])
def test_a_stores_url_says_how_to_encode_a_password(tmp_path, password):
    (tmp_path / "c.yaml").write_text(json.dumps({"store": f"redis://:hunter{password}@127.0.0.1:1"}))
    result = subprocess.run([BINARY, "validate", tmp_path / "c.yaml"], capture_output=True, text=True)
    assert result.returncode == 2 and "Percent-encode" in result.stderr and "hunter" not in result.stderr


@pytest.mark.skipif("RELEASED_BINARY" not in os.environ, reason="`make test-upgrade` builds the last release")
def test_a_replica_of_the_last_release_shares_a_store_with_a_new_one(fleet):
    limit = {"name": "limit", "type": "usage_limit", "attributes": {"requests": 4, "per": "1h"}}
    with fleet.redis():
        old, new = (fleet.replica(slos=[BRAKE]) for _ in range(2))
        old.command[0] = os.environ["RELEASED_BINARY"]
        assert old.restart().call("/audit").status == 404

        new.api("/proxies/p/toxics", "POST", limit)
        eventually(lambda: old.api("/proxies/p/toxics"), "the limit")
        assert [ask(server).status for server in [old, new] * 3] == [200] * 4 + [429] * 2
        old.remove("limit")
        eventually(lambda: not new.api("/proxies/p/toxics"), "its removal")

        begin(new, toxics=[ERROR])
        new.api("/chaos", "PATCH", {"enabled": False})
        eventually(lambda: not old.api("/chaos")["enabled"], "the master switch")
        old.api("/chaos", "PATCH", {"enabled": True})
        eventually(lambda: new.api("/chaos")["enabled"], "the master switch again")
        assert status_for(old) == 200 and "does not suit" not in old.log() + new.log()
        wait_for_store(1, old, new)
