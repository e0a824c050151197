"""`--attach`, on an agent that is a running service."""

import base64
import json
import subprocess
import threading
import urllib.request

import pytest
from harness import BINARY, agent, eventually

OWN_TOXIC = {"name": "stream_cut", "type": "latency", "enabled": False}


@pytest.fixture
def server(serve):
    return serve(
        {"proxies": [{"name": "p", "upstream": "mock", "toxics": [OWN_TOXIC]}, {"name": "idle", "upstream": "mock"}]}
    )


@pytest.fixture
def service(server):
    """Starts an agent with a name, and gives its URL."""
    started = []

    def start(name):
        command = agent("service", f"http://{server.address()}", name)
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
        return f"http://127.0.0.1:{started[-1].stdout.readline().strip()}"

    yield start
    for process in started:
        process.kill()
        process.wait()


def toxics_of(server):
    return [toxic["name"] for toxic in server.api("/proxies/p/toxics")]


def test_flaws_are_found_and_replayed_while_another_agent_is_untouched(experiment, server, service):
    drive = ["curl", "-sf", f"{service('clerk')}/ask"]
    bystander, answers, done = service("other"), set(), threading.Event()

    def keep_asking():
        while not done.wait(0.05):
            answers.add(urllib.request.urlopen(f"{bystander}/ask").read())

    asking = threading.Thread(target=keep_asking)
    asking.start()
    attach = ["--attach", server.admin, "--agent", "clerk"]
    try:
        run = experiment("check", *attach, "--only", "stream_cut,rate_limit,server_error", agent=drive)
        assert experiment("replay", run.check("stream_cut")["replay"], *attach, agent=drive).code == 1
    finally:
        done.set()
        asking.join()

    assert run.check("stream_cut")["findings"][0]["kind"] == "accepted_broken_reply"
    assert run.check("rate_limit")["findings"][0]["kind"] == "ignored_retry_after"
    assert run.check("server_error")["verdict"] == "pass"
    assert "--attach" in run.output
    assert run.results["coverage"]["untested_hosts"] == ["the proxy idle"]
    assert len(answers) == 1
    assert {each["agent"] for each in server.api("/journal?limit=10000") if each["toxics"]} == {"clerk"}
    assert toxics_of(server) == ["stream_cut"]


def test_work_that_goes_on_after_the_command_is_judged(experiment, server, service):
    drive = ["curl", "-sf", f"{service('clerk')}/queue"]
    run = experiment("check", "--attach", server.admin, "--only", "rate_limit", agent=drive)
    assert run.check("rate_limit")["findings"][0]["kind"] == "ignored_retry_after"


def test_a_late_retry_of_a_write_that_failed_before_the_command_ended_is_judged(experiment, server, service):
    # The mock answers 200, which does not show that the request writes.
    server.api("/proxies/p", "PATCH", {"mock": {"replies": [{"match": {"path": "/charges"}, "json": {"paid": True}}]}})
    drive = ["curl", "-sf", f"{service('clerk')}/job"]
    run = experiment("check", "--attach", server.admin, "--only", "lost_reply", "--write", "POST /charges", agent=drive)
    assert (run.code, run.check("lost_reply")["findings"][0]["kind"]) == (1, "duplicate_write")


def test_a_hung_request_is_found_and_let_go(experiment, server, service):
    drive = ["curl", "-sf", f"{service('clerk')}/ask"]
    run = experiment("check", "--attach", server.admin, "--only", "hang", "--max-wait", "1s", agent=drive)
    assert (run.check("hang")["verdict"], run.check("hang")["findings"][0]["kind"]) == ("fail", "no_timeout")


def test_the_other_experiments_attach_too(experiment, server, service):
    drive = ["curl", "-sf", f"{service('clerk')}/ask"]
    attach = ["--attach", server.admin]
    run = experiment("run", *attach, "--toxic", "server_error:when.first=1", agent=drive)
    assert (run.code, run.results["attempts"], run.results["injected"]) == (0, 2, 1)

    flags = ["sweep", *attach, "--seed", "3", "--rates", "0.5", "--trials", "4", "--toxic", "latency:latency=1"]
    first, second = ([row["injected"] for row in experiment(*flags, agent=drive).results["rows"]] for _ in range(2))
    assert first == second and set(first) == {0, 1}

    run = experiment("explore", *attach, "--only", "stream_cut", "--depth", "1", agent=drive)
    assert [failure["cause"] for failure in run.results["failures"]] == [
        "accepted_broken_reply on POST /v1/chat/completions"
    ]


def test_a_killed_experiment_leaves_nothing_behind(server, tmp_path):
    # The command ends when its input does, which is when this test does.
    command = [BINARY, "run", "--attach", server.admin, "--toxic", "outage", "--", "cat"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        eventually(lambda: len(toxics_of(server)) == 2, "the trial's toxic")
        process.kill()
    eventually(lambda: toxics_of(server) == ["stream_cut"], "the toxic's end")


def test_a_toxic_that_has_taken_the_name_of_a_trials_stays(server):
    path = f"/attachments/{server.api('/attachments', 'POST', {})['id']}"
    server.api(path, "POST", {"patience": "1s", "toxics": {"p": [{"name": "t", "type": "outage"}]}})
    server.remove("attached.t")
    server.add("noop", name="attached.t")
    server.api(path, "DELETE")
    assert toxics_of(server) == ["stream_cut", "attached.t"]


def test_the_events_hold_no_credential(server):
    path = f"/attachments/{server.api('/attachments', 'POST', {})['id']}"
    key = "5f2c9a81d7e3b4c6a0"
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": f"My key is {key}"}]}).encode()
    url = f"http://{server.address()}/v1/chat/completions?key={key}"
    urllib.request.urlopen(urllib.request.Request(url, body, {"authorization": f"Bearer {key}"})).read()
    text = server.text(path, "POST", {"patience": "1s", "toxics": {}})
    [(_, attempt)] = [event["finished"] for event in json.loads(text)["events"] if "finished" in event]
    bodies = b"".join(map(base64.b64decode, attempt["bodies"])).decode()
    assert "My key is" in bodies and key not in text + bodies


def test_a_server_that_cannot_be_used_is_refused(experiment, serve, server, service):
    def complaint(address, *flags, drive=("true",)):
        run = experiment("check", "--attach", address, *flags, agent=drive)
        assert run.code in [2, 3]
        return run.output

    assert "cannot reach" in complaint("127.0.0.1:1")
    assert "not the admin API" in complaint(server.address())
    locked = serve({"admin": {"token": "open-sesame-123"}, "proxies": [{"name": "p", "upstream": "mock"}]})
    assert "needs its token" in complaint(locked.admin)
    assert "no request reached" in complaint(locked.admin, "--token", "open-sesame-123")
    live = serve({"proxies": [{"name": "p", "upstream": "http://model.invalid"}]})
    assert "--live" in complaint(live.admin)

    server.add("latency", {"latency": 1})
    assert "own toxic `t`" in complaint(server.admin, drive=["curl", "-sf", f"{service('clerk')}/ask"])
    server.api("/chaos", "PATCH", {"enabled": False})
    assert "switched off" in complaint(server.admin)
    assert toxics_of(server) == ["stream_cut", "t"]


def test_a_fault_that_needs_credentials_is_skipped_for_its_real_reason(experiment, server, service):
    drive = ["curl", "-sf", f"{service('clerk')}/ask"]
    run = experiment("check", "--attach", server.admin, "--only", "credentials_expire,rate_limit", agent=drive)
    assert run.check("credentials_expire")["message"] == "a server that is attached to shows no credentials"
