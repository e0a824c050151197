"""Scenarios on a running server: their scope, their brakes and their reports."""

import contextlib
import http.client
import json
import signal
import subprocess

import pytest
from canned import Message
from fleet import ask
from game_day import TWO_PROXIES, begin, hung_requests, report_when, status_for, stays, story, traffic
from harness import BINARY, eventually

ERROR = {"type": "error"}
HANG = {"type": "timeout", "stream": "upstream"}


@pytest.fixture
def server(serve):
    return serve({"seed": 1, "proxies": TWO_PROXIES, "findings": {"retry_window": "2s"}})


def test_an_outage_breaks_its_expectation_from_the_start_and_the_final_report_never_changes(server):
    phases = [{"name": "baseline", "requests": 3}, {"name": "outage", "requests": 10, "toxics": [ERROR]}]
    begin(server, phases=phases, expect={"call_success": ">= 0.9"})
    assert [status_for(server) for _ in range(13)] == [200] * 3 + [503] * 10
    settling = report_when(server, "settling")
    assert [each["holds"] for each in settling["expectations"]] == [False]

    report = report_when(server, "finished")
    assert [(each["calls"], each["call_success"]) for each in report["phases"]] == [(3, 1), (10, 0)]
    with traffic(server):
        assert stays(lambda: server.api("/scenarios/day")["report"], 3) == report


def test_a_retry_after_the_end_counts_for_its_call(serve):
    server = serve({"proxies": TWO_PROXIES})
    begin(server, phases=[{"name": "outage", "requests": 1, "toxics": [ERROR]}], expect={"call_success": "= 1"})
    assert ask(server).status == 503
    report_when(server, "settling")
    assert ask(server).status == 200
    [phase] = (report := report_when(server, "finished"))["phases"]
    assert (phase["attempts"], phase["calls"], report["expectations"][0]["holds"]) == (1, 1, True)


def test_calls_that_are_failing_abort_it_before_they_are_given_up(serve):
    server = serve({"proxies": TWO_PROXIES, "findings": {"retry_window": "1h"}})
    begin(server, toxics=[ERROR], abort_if={"call_success": "<= 0.5"})
    assert [status_for(server) for _ in range(5)] == [503] * 5
    assert report_when(server, "aborted")["aborted_by"] == "call_success <= 0.5"
    assert status_for(server) == 200


@pytest.mark.parametrize(
    ("toxic", "bound", "count"),
    [
        (HANG, {"attempt_success": "<= 0.5"}, 5),
        (HANG, {"call_success": "<= 0.5"}, 1),
        ({"type": "latency", "attributes": {"latency": "1h"}}, {"latency_p95": ">= 1s"}, 5),
    ],
)
def test_requests_that_hang_abort_it(serve, toxic, bound, count):
    server = serve({"proxies": TWO_PROXIES, "findings": {"max_wait": "1h"}})
    begin(server, toxics=[toxic], abort_if=bound)
    with hung_requests(server, count):
        assert report_when(server, "aborted")["aborted_by"].split()[0] in bound


def test_a_request_that_is_only_slow_is_no_failure(server):
    begin(server, toxics=[{"type": "latency", "attributes": {"latency": "1h"}}], abort_if={"call_success": "<= 0.5"})
    with hung_requests(server, 5):
        assert stays(lambda: server.api("/scenarios/day")["running"], 2)


@pytest.mark.parametrize(
    "scenario",
    [{"toxics": [ERROR | {"match": {"agent": "red"}}]}, {"match": {"agent": "red"}, "toxics": [ERROR]}],
)
def test_another_teams_healthy_traffic_is_neither_broken_nor_measured(server, scenario):
    begin(server, abort_if={"attempt_success": "<= 0.5"}, **scenario)
    for _ in range(5):
        assert [status_for(server, "blue") for _ in range(9)] == [200] * 9
        assert status_for(server, "red") == 503
    assert report_when(server, "aborted")["phases"][0]["attempts"] == 5


def test_a_scope_that_is_given_at_the_start_holds(server):
    server.api("/scenarios/full_outage/start?proxy=p", "POST", {"match": {"agent": "red"}})
    statuses = [status_for(server, agent, proxy) for proxy in "pq" for agent in ["red", "blue"]]
    assert statuses == [503, 200, 200, 200]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/scenarios/full_outage/start?agent=red", None),
        ("/scenarios/full_outage/start?proxy=missing", None),
        ("/scenarios/full_outage/start?proxy=p&proxy=q", None),
        ("/scenarios/full_outage/start", {"agent": "red"}),
        ("/reset?proxi=p", None),
    ],
)
def test_a_scope_that_cannot_be_kept_is_refused(server, path, body):
    server.add("noop")
    assert server.call(path, "POST", body).status == 400
    assert [len(server.api(f"/proxies/{name}/toxics")) for name in "pq"] == [1, 0]


def test_a_reset_of_one_proxy_leaves_the_others_toxics_and_scenario(server):
    for name in "pq":
        server.add("noop", proxy=name)
    begin(server, phases=[{"name": "first", "requests": 1}, {"name": "second", "duration": "1h", "toxics": [ERROR]}])
    assert server.cli("reset", "--proxy", "p").returncode == 0
    assert [status_for(server, proxy=name) for name in "qpq"] == [200, 200, 503]
    assert [len(server.api(f"/proxies/{name}/toxics")) for name in "pq"] == [0, 2]
    assert server.call("/reset?proxy=missing", "POST").status == 404


def test_a_control_group_is_spared_through_its_retries_and_compared(serve):
    # The retries come after all 200 first attempts, however long those take.
    server = serve({"seed": 1, "proxies": TWO_PROXIES, "findings": {"retry_window": "1h"}})
    begin(server, control="20%", toxics=[ERROR])
    first = [ask(server, str(number)).status for number in range(200)]
    failed = [number for number, status in enumerate(first) if status == 503]
    assert {ask(server, str(number)).status for number in failed} == {503}
    # Three standard deviations of 200 draws at 20% are 17.
    assert 23 <= first.count(200) <= 57

    [phase] = server.api("/scenarios/day/stop", "POST")["report"]["phases"]
    assert (phase["calls"], phase["control"]["calls"]) == (len(failed), first.count(200))
    calls = phase["comparisons"][1]
    z2 = 1.959964**2
    assert calls["faulted"]["interval"] == pytest.approx([0, z2 / (len(failed) + z2)])
    assert calls["difference"]["value"] == -1

    server.api("/scenarios/day/start", "POST")
    assert [ask(server, str(number)).status for number in range(200)] == first


def test_the_webhook_gets_each_event_in_order_with_its_headers_through_a_failure(server, upstream):
    upstream.reply = lambda _: Message({}, status=503 if len(upstream.requests) == 1 else 200)
    webhook = {"url": f"{upstream.url}/hooks/T123", "headers": {"Authorization": "Bearer a-long-hook-secret"}}
    begin(server, toxics=[ERROR], abort_if={"attempt_success": "< 1"}, webhook=webhook)
    for _ in range(5):
        status_for(server)
    eventually(lambda: len(upstream.requests) == 4, "the notices")
    assert [each.json()["event"] for each in upstream.requests] == ["start", "start", "abort", "end"]
    assert {each.headers["authorization"] for each in upstream.requests} == {"Bearer a-long-hook-secret"}
    assert server.metric("webhook_failures_total") == 1
    written = server.log() + server.text("/audit")
    assert "hook-secret" not in written and "T123" not in written


def test_a_circuits_notice_says_what_the_circuit_did(serve, upstream):
    slo = {"name": "s", "min_events": 1, "on_exhausted": "open_circuit", "cooldown": "1h", "webhook": upstream.url}
    server = serve({"proxies": TWO_PROXIES, "slos": [slo]})
    server.add("error")
    status_for(server)
    assert "has opened its circuit" in eventually(lambda: upstream.requests, "the first")[0].json()["text"]
    server.api("/reset", "POST")
    assert "has closed its circuit" in eventually(lambda: upstream.requests[1:], "the second")[0].json()["text"]
    assert [action for _, action, _ in story(server)] == ["toxic.add", "circuit.open", "reset", "circuit.close"]


def test_a_scenario_that_is_sent_reads_no_variable_and_no_file(server):
    begin(server, description="${HOME}", toxics=[ERROR])
    assert server.api("/scenarios/day")["description"] == "${HOME}"
    assert server.call("/scenarios", "POST", "proxies.yaml").status == 400
    assert server.call("/scenarios/day", "DELETE").status == 409
    server.api("/scenarios/day/stop", "POST")
    server.api("/scenarios/day", "DELETE")
    assert [server.call(f"/scenarios/{name}", "DELETE").status for name in ["day", "full_outage"]] == [404, 409]


def test_the_config_can_name_a_scenarios_file(serve, tmp_path):
    (tmp_path / "day.yaml").write_text("toxics: [{type: error}]")
    server = serve({"proxies": TWO_PROXIES, "scenarios": [str(tmp_path / "day.yaml")]})
    assert server.cli("scenario", "start", "day", "--match", "agent=red").returncode == 0
    assert [status_for(server, agent) for agent in ["red", "blue"]] == [503, 200]
    assert "scenario day is running" in server.cli("status").stdout
    assert ["day", "running"] in [line.split()[:2] for line in server.cli("scenario", "list").stdout.splitlines()]
    assert server.cli("scenario", "stop", "day").stdout == "day: stopped\n"


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [
        ({"expect": {"attempt_success": "< 1"}}, 0, "every expectation held"),
        ({"expect": {"call_success": ">= 0.9"}}, 1, "FAIL  call_success >= 0.9"),
        ({"abort_if": {"call_success": "< 0.9"}, "phases": None}, 1, "this aborted the scenario"),
        ({"match": {"agent": "nobody"}, "phases": [{"name": "quiet", "duration": "1s"}]}, 3, "no fault fired"),
    ],
)
def test_scenario_run_writes_a_report_and_exits_by_it(server, keys, code, said):
    scenario = {"toxics": [ERROR], "phases": [{"name": "outage", "requests": 6}], **keys}
    (server.folder / "day.yaml").write_text(json.dumps(scenario))
    with traffic(server):
        result = server.cli("scenario", "run", "day.yaml", "--out", "report")
    assert (result.returncode, said in result.stdout) == (code, True), result.stdout + result.stderr
    results = json.loads((server.folder / "report/results.json").read_text())
    assert (results["passed"], results["scenario"]) == (code == 0, server.api("/scenarios/day")["report"])
    assert ("<failure" in (server.folder / "report/junit.xml").read_text()) == (code != 0)


def test_an_interrupted_run_stops_its_scenario(server):
    command = [BINARY, "scenario", "run", "full_outage", "--admin", server.admin]
    with subprocess.Popen(command, cwd=server.folder) as process:
        eventually(lambda: status_for(server) == 503, "the outage")
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), status_for(server)) == (130, 200)


def test_a_report_says_that_chaos_was_switched_off(server):
    begin(server, toxics=[ERROR])
    server.api("/chaos", "PATCH", {"enabled": False})
    assert eventually(lambda: server.api("/scenarios/day")["report"].get("chaos_was_off"), "the doubt")


def delete_its_toxic(server):
    server.remove("day.error")


def disable_its_toxic(server):
    server.api("/proxies/p/toxics/day.error", "PATCH", {"enabled": False})


def delete_its_proxy(server):
    server.api("/proxies/p", "DELETE")


def exhaust_a_brake(server):
    server.api("/slos", "POST", {"name": "brake", "min_events": 1, "on_exhausted": "stop_chaos"})
    assert [status_for(server) for _ in range(2)] == [503, 200]


@pytest.mark.parametrize("meddle", [delete_its_toxic, disable_its_toxic, delete_its_proxy, exhaust_a_brake])
def test_a_report_says_that_its_faults_were_taken_away(server, meddle):
    begin(server, match={"proxy": "p"}, toxics=[ERROR])
    assert status_for(server) == 503
    assert not stays(lambda: server.api("/scenarios/day")["report"].get("chaos_was_off"), 0.5)
    meddle(server)
    assert eventually(lambda: server.api("/scenarios/day")["report"].get("chaos_was_off"), "the doubt")


def test_a_phase_whose_toxics_never_fired_proves_nothing(server, upstream):
    phases = [
        {"name": "slow", "requests": 2, "toxics": [{"type": "latency", "attributes": {"latency": 1}}]},
        {"name": "outage", "requests": 2, "toxics": [{**ERROR, "match": {"model": "misspelt"}}]},
    ]
    scenario = {"phases": phases, "expect": {"call_success": ">= 0.9"}, "webhook": upstream.url}
    (server.folder / "day.yaml").write_text(json.dumps(scenario))
    with traffic(server):
        result = server.cli("scenario", "run", "day.yaml", "--out", "report")
    assert result.returncode == 3 and "in one of its phases" in result.stderr
    assert eventually(lambda: upstream.requests[1:], "the end")[0].json()["holds"] is False


def test_an_empty_variable_does_not_widen_a_scope(server):
    scenario = {"name": "day", "match": {"proxy": "${NO_SUCH_TEAM:-}"}, "toxics": [ERROR]}
    (server.folder / "day.yaml").write_text(json.dumps(scenario))
    (server.folder / "config.yaml").write_text(json.dumps({"proxies": TWO_PROXIES, "scenarios": [scenario]}))
    for name in ["day.yaml", "config.yaml"]:
        result = subprocess.run([BINARY, "validate", server.folder / name], capture_output=True, text=True)
        assert result.returncode == 2 and "match.proxy: is empty" in result.stderr
    assert server.call("/scenarios", "POST", {**scenario, "match": {"proxy": None}}).status == 400
    assert server.call("/scenarios/full_outage/start", "POST", {"match": {"agent": None}}).status == 400


@pytest.mark.parametrize("change", [{"model": "other"}, {"stream": True}])
@pytest.mark.parametrize(
    ("later", "success"),
    [("At 09:30:02, where is order 17?", 1), ("At 09:30:02, where is order 18?", 0.5)],
)
def test_only_the_same_question_stands_in_for_a_failed_call(serve, change, later, success):
    server = serve({"proxies": TWO_PROXIES})
    begin(server, toxics=[{"type": "error", "when": {"first": 1}}])
    for text, keys in [("At 09:30:01, where is order 17?", {}), (later, change)]:
        body = {"model": "m", "messages": [{"role": "user", "content": text}], **keys}
        with contextlib.closing(http.client.HTTPConnection(server.address(), timeout=30)) as connection:
            connection.request("POST", "/v1/chat/completions", json.dumps(body))
            connection.getresponse().read()
    server.exchanges(2)
    server.api("/scenarios/day/stop", "POST")
    assert report_when(server, "stopped")["phases"][0]["call_success"] == success
