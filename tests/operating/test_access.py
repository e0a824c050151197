"""Roles, the audit trail, and TLS on the admin API."""

import json
import os
import signal
import ssl
import subprocess
import urllib.request

import pytest
from game_day import TWO_PROXIES, begin, status_for, story
from harness import BINARY, eventually

# From the least to the most. `team` may operate only the proxy p, and `other` only q.
LADDER = ["nobody", "read", "other", "team", "operate", "admin"]
TOKENS = [
    {"name": "read", "token": "token-of-read", "role": "read"},
    {"name": "other", "token": "token-of-other", "role": "operate", "proxies": ["q"]},
    {"name": "team", "token": "token-of-team", "role": "operate", "proxies": ["p"]},
    {"name": "operate", "token": "token-of-operate", "role": "operate"},
]
CONFIG = {
    "admin": {"token": "token-of-admin", "tokens": TOKENS, "audit_file": "audit.jsonl"},
    "proxies": TWO_PROXIES,
    "scenarios": [{"name": "on_p", "match": {"proxy": "p"}, "toxics": [{"type": "noop"}]}],
}
NEW_PROXY = {"name": "r", "upstream": "mock"}
# Each call that changes something, and the first on the ladder who may make it.
CHANGES = [
    ("POST /proxies", NEW_PROXY, "admin"),
    ("POST /populate", [NEW_PROXY], "admin"),
    ("POST /proxies/{proxy}", {}, "admin"),
    ("PATCH /proxies/{proxy}", {}, "admin"),
    ("DELETE /proxies/{proxy}", None, "admin"),
    ("POST /proxies/{proxy}/toxics", {"type": "noop"}, "team"),
    ("POST /proxies/{proxy}/toxics/{toxic}", {}, "team"),
    ("PATCH /proxies/{proxy}/toxics/{toxic}", {}, "team"),
    ("DELETE /proxies/{proxy}/toxics/{toxic}", None, "team"),
    ("POST /proxies/{proxy}/toxics/removed/restore", None, "team"),
    ("POST /reset", None, "admin"),
    ("POST /reset?proxy=p", None, "team"),
    ("POST /reset?proxy=p&to=config", None, "admin"),
    ("PATCH /chaos", {"enabled": False}, "other"),
    ("PATCH /chaos", {"enabled": True}, "admin"),
    ("PATCH /chaos", {"enabled": False, "seed": 1}, "admin"),
    ("POST /slos", {"name": "new"}, "admin"),
    ("DELETE /slos/{slo}", None, "admin"),
    ("POST /slos/{slo}/reset", None, "admin"),
    ("POST /slos/{slo}/events", {"good": True}, "team"),
    ("DELETE /findings", None, "admin"),
    ("DELETE /findings?proxy=p", None, "team"),
    ("DELETE /journal", None, "admin"),
    ("DELETE /journal?proxy=p", None, "team"),
    ("POST /scenarios", {"name": "new", "toxics": [{"type": "noop"}]}, "other"),
    ("POST /scenarios", {"name": "loaded", "toxics": [{"type": "error"}]}, "admin"),
    ("DELETE /scenarios/loaded", None, "admin"),
    ("POST /scenarios/full_outage/start", None, "operate"),
    ("POST /scenarios/full_outage/start?proxy=p", None, "team"),
    ("POST /scenarios/{scenario}/stop", None, "team"),
    ("POST /attachments", {"agent": "new"}, "operate"),
    ("POST /attachments/{attachment}", {"toxics": {}, "patience": "1s"}, "operate"),
    ("DELETE /attachments/{attachment}", None, "operate"),
]
PUBLIC = ["/healthz", "/version", "/metrics"]


@pytest.fixture
def server(serve):
    server = serve(CONFIG)
    server.token = "token-of-admin"
    return server


def set_the_stage(server):
    """Undoes the last call, and gives the names that the routes' templates take."""
    server.api("/reset?to=config", "POST")
    server.call("/scenarios/new", "DELETE", token=server.token)
    for entry in server.api("/audit?limit=200"):
        if entry["action"] == "attachment.add":
            server.call(f"/{entry['target']}", "DELETE", token=server.token)
    server.add("noop")
    server.add("noop", name="removed")
    server.remove("removed")
    slo = {"name": "s", "indicator": "task", "match": {"proxy": "p"}, "on_exhausted": "stop_chaos"}
    server.api("/slos", "POST", slo)
    server.api("/scenarios", "POST", {"name": "loaded", "toxics": [{"type": "noop"}]})
    server.api("/scenarios/on_p/start", "POST")
    attachment = server.api("/attachments", "POST", {"agent": "a"})["id"]
    return {"proxy": "p", "toxic": "t", "slo": "s", "scenario": "on_p", "attachment": attachment}


def test_every_route_against_every_role(server):
    paths = server.api("/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, operations in paths.items() for method in operations}
    reads = [(route, None, "nobody" if route[4:] in PUBLIC else "read") for route in routes if route[:3] == "GET"]
    named = {route.split("?")[0].replace("loaded", "{scenario}") for route, *_ in CHANGES + reads}
    assert {route.replace("full_outage", "{scenario}").replace("removed", "{toxic}") for route in named} == routes

    names = set_the_stage(server)
    for route, body, least in reads + CHANGES:
        for who in LADDER:
            method, path = route.format(**names).split()
            with server.call(path, method, body, f"token-of-{who}") as reply:
                if LADDER.index(who) >= LADDER.index(least):
                    assert reply.status < 300, (route, who, reply.read())
                elif who == "nobody":
                    assert reply.status == 401, route
                else:
                    assert reply.status == 403 and "needs the role `" in json.load(reply)["error"], (route, who)
            if reply.status >= 400:
                assert story(server)[-1] == (
                    who.replace("nobody", "anonymous"),
                    "refused",
                    f"{method} {path}".split("?")[0],
                )
            elif method != "GET":
                names = set_the_stage(server)


def test_a_teams_scenario_cannot_open_a_circuit_on_another_teams_proxy(server):
    server.token = "token-of-team"
    slo = {"name": "s", "indicator": "task", "min_events": 1, "on_exhausted": "open_circuit", "cooldown": "1h"}
    begin(server, match={"proxy": "p"}, toxics=[{"type": "noop"}], slos=[slo])
    server.api("/slos/s/events", "POST", {"good": False})
    assert [status_for(server, proxy=name) for name in "pq"] == [503, 200]


def test_the_trail_the_log_and_the_file_say_who_changed_what_without_secrets(server):
    secret = "sk-" + "a1b2" * 8
    server.token = "token-of-team"
    server.add("error", {"status": 503})
    server.api("/proxies/p/toxics/t", "PATCH", {"toxicity": 0.5})
    server.token = "token-of-admin"
    server.api("/proxies/q", "PATCH", {"upstream": f"http://127.0.0.1:1/v1?key={secret}"})
    server.api("/reset", "POST")
    assert story(server) == [
        ("team", "toxic.add", "proxies/p/toxics/t"),
        ("team", "toxic.change", "proxies/p/toxics/t"),
        ("admin", "proxy.change", "proxies/q"),
        ("admin", "reset", "server"),
    ]
    trail = server.api("/audit")
    assert (trail[1]["before"]["toxicity"], trail[1]["after"]["toxicity"]) == (1, 0.5)
    assert (trail[2]["before"]["upstream"], trail[3]["before"]["p"]["toxics"]) == ("mock", ["t"])
    assert trail[0]["caller"]["address"].startswith("127.0.0.1:")
    assert server.api("/audit?before=4&limit=2") == server.api("/audit?since=1&limit=2") == trail[1:3]

    file = server.folder / "audit.jsonl"
    eventually(lambda: file.read_text().count("\n") == server.log().count('"audit"') == 4, "the file and the log")
    assert [json.loads(line) for line in file.read_text().splitlines()] == trail
    seen_by_reader = server.call("/proxies", token="token-of-read").read().decode()
    assert secret not in file.read_text() + server.log() + seen_by_reader

    server.restart().add("noop")
    assert [each["id"] for each in server.api("/audit")] == [1, 2, 3, 4, 5]


def test_refusals_cannot_push_changes_out_of_the_trail(server):
    server.add("noop")
    for _ in range(4200):
        server.call("/reset", "POST").close()
    assert story(server)[0] == ("admin", "toxic.add", "proxies/p/toxics/t")


def test_a_reload_withdraws_a_token_but_never_opens_the_api(server):
    def reload(config):
        (server.folder / "proxies.yaml").write_text(json.dumps(config))
        server.process.send_signal(signal.SIGHUP)

    reload(CONFIG | {"admin": CONFIG["admin"] | {"tokens": TOKENS[1:]}})
    eventually(lambda: server.call("/chaos", token="token-of-read").status == 401, "the withdrawal")
    reload({"proxies": TWO_PROXIES})
    eventually(lambda: server.metric("config_reload_ok") == 0, "the refusal")
    assert server.call("/chaos").status == 401


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ({"token": " ", "role": "read"}, "is empty"),
        ({"token": "token-of-admin", "role": "read"}, "same as another"),
        ({"token": "x", "role": "read", "proxies": ["p"]}, "only for the role `operate`"),
        ({"token": "x", "role": "operator"}, "`operate`"),
    ],
)
def test_a_token_that_would_mislead_is_refused(tmp_path, token, cause):
    (tmp_path / "c.yaml").write_text(
        json.dumps({"admin": {"token": "token-of-admin", "tokens": [{"name": "n", **token}]}})
    )
    result = subprocess.run([BINARY, "validate", tmp_path / "c.yaml"], capture_output=True, text=True)
    assert result.returncode == 2 and cause in result.stderr and "token-of-admin" not in result.stderr


def test_the_admin_api_speaks_tls(serve):
    server = serve({"admin": {"tls": "auto"}})
    ca = server.folder / "certs/ca.pem"
    assert server.admin.startswith("https://")
    assert (
        urllib.request.urlopen(f"{server.admin}/healthz", context=ssl.create_default_context(cafile=ca)).status == 200
    )
    command = [BINARY, "status", "--health", "--admin", server.admin]
    assert subprocess.run(command, env=os.environ | {"SSL_CERT_FILE": str(ca)}).returncode == 0


def test_an_operator_reads_no_credential_back_from_a_change_or_a_report(serve):
    server = serve(CONFIG)
    server.token = "token-of-admin"
    of_team = {"header": {"authorization": "Bearer key-of-the-team"}}
    server.add("noop", match=of_team)
    server.api("/scenarios/on_p/start", "POST", {"match": of_team})
    server.token = "token-of-team"
    for reply in [server.text("/proxies/p/toxics/t", "PATCH", {}), server.text("/scenarios/on_p")]:
        assert "authorization" in reply and "key-of-the-team" not in reply


def test_only_an_admins_reset_switches_a_proxy_on_again(serve):
    server = serve(CONFIG)
    server.token = "token-of-admin"
    server.api("/proxies/p", "PATCH", {"enabled": False})
    for token, is_enabled in [("token-of-team", False), ("token-of-admin", True)]:
        assert server.call("/reset?proxy=p", "POST", token=token).status == 204
        assert server.api("/proxies/p")["enabled"] == is_enabled


def test_an_empty_variable_does_not_give_a_token_every_proxy(tmp_path):
    token = {"name": "team", "token": "token-of-team", "role": "operate", "proxies": "${NO_SUCH_TEAM:-}"}
    (tmp_path / "c.yaml").write_text(json.dumps({"admin": {"tokens": [token]}, "proxies": TWO_PROXIES}))
    result = subprocess.run([BINARY, "validate", tmp_path / "c.yaml"], capture_output=True, text=True)
    assert result.returncode == 2 and "admin.tokens[0].proxies: is empty" in result.stderr
