"""What 0.2 stores must keep its meaning in every later release. Mend the product, never a sample."""

import contextlib
import http.client
import json
import shutil
import subprocess
import urllib.parse
from xml.etree import ElementTree

import pytest
from fleet import ask, free_port, running, wait_for_store
from game_day import report_when, status_for, story
from harness import BINARY, ROOT, eventually
from scripts import PRELUDE, environment, python

FORMATS = ROOT / "tests/formats"
CHAT = "POST /v1/chat/completions"
# The agent that the samples were made with.
PRINTS_CUT = """
try:
    message, is_whole = ask(stream=True)
except Failed as failure:
    sys.exit(f"It failed: {failure}")
print(message["content"])
"""
TOKENS = [
    {"name": "platform", "token": "of-platform", "role": "admin"},
    {"name": "checkout", "token": "of-checkout", "role": "operate", "proxies": ["p"]},
    {"name": "search", "token": "of-search", "role": "operate", "proxies": ["p"]},
]


def sent_to(upstream, path):
    return [request for request in upstream.requests if request.target == path]


def with_variables(variables):
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


@pytest.fixture
def variables(tmp_path, upstream, shop):
    """Copies the config and the files that it names, and gives the variables that point it at the test's servers."""
    for name in ["proxies-0.2.yaml", "scenario-0.2.yaml", "known-failures-1-updated.txt", "store-ca.pem"]:
        shutil.copy(FORMATS / name, tmp_path)
    return {
        "STORE_URL": f"rediss://localhost:{free_port()}",
        "COLLECTOR_URL": upstream.url,
        "BEDROCK_URL": upstream.url,
        "HOOK_URL": f"{upstream.url}/hook",
        "PAY_URL": shop.url,
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
    }


@pytest.fixture
def configured(serve, variables, tmp_path):
    """A server with the sample config, and its Redis."""
    subprocess.run([BINARY, "certs", "--dir", tmp_path / "redis"], check=True, stdout=subprocess.DEVNULL)
    # The sample's CA only lets the config load where it is. Nobody has its key.
    shutil.copy(tmp_path / "redis/ca.pem", tmp_path / "store-ca.pem")
    port = urllib.parse.urlsplit(variables["STORE_URL"]).port
    tls = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no", "--bind", "127.0.0.1", "--save", ""]
    files = ["--tls-cert-file", "localhost.pem", "--tls-key-file", "localhost-key.pem"]
    with running("redis-server", *tls, *files, port=port, folder=tmp_path / "redis"):
        server = serve("", "--config", tmp_path / "proxies-0.2.yaml", wrapper=with_variables(variables))
        server.token = "of-platform"
        yield server


def test_the_configs_server_keys_keep_their_meaning(configured, upstream, tmp_path):
    wait_for_store(1, configured)
    for token, proxy, status in [("wallboard", "model", 403), ("checkout", "egress", 403), ("checkout", "model", 200)]:
        assert configured.call(f"/proxies/{proxy}/toxics", "POST", {"type": "noop"}, f"of-{token}").status == status
    assert "noop" in (tmp_path / "state.json").read_text()
    eventually(lambda: "toxic.add" in (tmp_path / "audit.jsonl").read_text(), "the audit file's entry")
    assert configured.api("/scenarios/day")["description"] == "The keys that 0.2 added"
    configured.add("error", proxy="model")
    assert ask(configured, proxy="model").status == 503
    for path in ["/v1/traces", "/hook"]:
        assert eventually(lambda path=path: sent_to(upstream, path), path)[0].headers["x-team"] == "qa"


def test_the_configs_proxy_keys_keep_their_meaning(configured):
    def send(proxy, target, body=None, headers=None):
        with contextlib.closing(http.client.HTTPConnection(configured.address(proxy), timeout=30)) as connection:
            connection.request("POST" if body else "GET", target, body and json.dumps(body), headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    chat = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    assert '"Paid."' in send("model", "/v1/chat/completions", chat, {"x-agent-id": "told"})[1]
    tools = [{"type": "function", "function": {"name": name}} for name in ["pay", "search"]]
    [choice] = json.loads(send("model", "/v1/chat/completions", chat | {"tools": tools})[1])["choices"]
    assert [call["function"]["name"] for call in choice["message"]["tool_calls"]] == ["search"]
    assert send("model", "/v1/messages/count_tokens", chat)[0] == 503
    assert send("model", "/v1/realtime", headers={"Connection": "Upgrade", "Upgrade": "websocket"})[0] == 426
    assert send("egress", "http://up.model.test/v1/chat/completions", chat)[0] == 200
    assert send("egress", "http://down.model.test/v1/chat/completions", chat)[0] == 502
    assert "1990" in send("egress", "http://pay.test/price")[1]

    proxies = configured.api("/proxies")
    assert [proxies["bedrock"][key] for key in ["provider", "sign", "dialect"]] == [
        "bedrock",
        "aws",
        "bedrock_converse",
    ]
    assert proxies["model"]["toxics"][0]["ttl"] == "1h"
    assert [toxic["type"] for toxic in proxies["shop"]["toxics"]] == ["mcp_crash", "mcp_noise", "mcp_pages"]


def test_the_configs_check_section_keeps_its_meaning(variables, shop, tmp_path):
    (tmp_path / "fixture").mkdir()
    uses_each_tool = """
import urllib.request
send("PAY_URL", "/charges", {"amount": 3})
urllib.request.urlopen("http://pay.test/price").read()
urllib.request.urlopen("http://up.model.test/v1/models").read()
"""
    (tmp_path / "fixture/agent.py").write_text(PRELUDE + uses_each_tool + PRINTS_CUT)
    command = [BINARY, "check", "--config", "proxies-0.2.yaml"]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 280}
    finished = subprocess.run(command, cwd=tmp_path, env=environment() | variables | {"WORKDIR": "fixture"}, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    results = json.loads((tmp_path / "report/results.json").read_text())
    assert (results["command"], results["seed"], results["strict"]) == (["python3", "-S", "agent.py"], 7, True)
    [row] = results["checks"]
    assert (row["fault"], row["verdict"], row["excused"]) == ("stream_cut", "fail", True)
    assert row["evidence"]["healthy"]["stdout"] == "The parcel has left the warehouse today."
    assert shop.charges and {"--verify", "--workdir"} <= set(results["replay_flags"])


def test_the_check_sections_keys_for_intercepting_and_recording_keep_their_meaning(experiment, serve, shop, tmp_path):
    model = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    config = shutil.copy(FORMATS / "proxies-0.2-intercept.yaml", tmp_path)
    script = """
import urllib.request
ask()
urllib.request.urlopen("http://pay.test/charges", b"{}")
"""
    variables = {"MODEL_URL": f"http://{model.address()}", "PAY_URL": shop.url}
    result = experiment("check", "--config", config, agent=python(script), env=environment() | variables)
    assert result.check("lost_reply", "/charges")["recovery"] == "stopped_safely", result.output
    # Every trial was answered from the recording.
    assert len(shop.charges) == 1 and "pay.test" in (tmp_path / "recorded.jsonl").read_text()
    assert model.exchanges(1)[0]["route"] == CHAT


def test_the_check_sections_keys_for_attaching_keep_their_meaning(experiment, serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    script = f"""
os.environ["OPENAI_BASE_URL"] = "http://{server.address()}/v1"
for name in ["search", "checkout"]:
    request = dict(model="m", messages=[dict(role="user", content=name)], stream=True)
    print(chat(request, {{"x-agent-id": name}})[0]["content"])
"""
    arguments = ["check", "--config", FORMATS / "proxies-0.2-attach.yaml"]
    result = experiment(*arguments, agent=python(script), env=environment() | {"ADMIN_URL": server.admin})
    assert result.check("stream_cut")["verdict"] == "fail", result.output
    assert {each["agent"] for each in server.api("/journal") if each["toxics"]} == {"checkout"}


def test_the_scenario_keeps_its_scope_its_control_group_and_its_webhook(serve, upstream):
    config = {"seed": 1, "findings": {"retry_window": "100ms"}, "proxies": [{"name": "p", "upstream": "mock"}]}
    wrapper = with_variables({"HOOK_URL": f"{upstream.url}/hook"})
    server = serve(config, "--scenario", FORMATS / "scenario-0.2.yaml", wrapper=wrapper)
    assert [status_for(server, "checkout") for _ in range(2)] == [200, 200]
    eventually(lambda: server.api("/proxies/p/toxics"), "the outage")
    assert {status_for(server, "search") for _ in range(20)} == {200}
    statuses = [ask(server, f"Question {number}", {"x-agent-id": "checkout"}).status for number in range(20)]
    assert set(statuses) == {200, 503}

    report = report_when(server, "finished")
    outage = report["phases"][1]
    assert (outage["attempts"], outage["control"]["attempts"]) == (statuses.count(503), statuses.count(200))
    assert [each["holds"] for each in report["expectations"]] == [False]
    eventually(lambda: len(upstream.requests) == 2, "the notices")
    notices = [(notice.json()["event"], notice.headers["x-team"]) for notice in sent_to(upstream, "/hook")]
    assert notices == [("start", "qa"), ("end", "qa")]


def test_the_replay_file_is_judged_against_a_control_trial(experiment):
    def replay(script):
        return experiment("replay", FORMATS / "replay-1-control.json", agent=python(script), env=environment())

    flawed = replay(PRINTS_CUT)
    assert (flawed.code, flawed.results["reproduced"]) == (1, True), flawed.output
    assert flawed.results["message"] == "printed a cut answer and exited 0"
    assert [control["stdout"] for control in flawed.results["evidence"]["controls"]] == ["The parc"]
    # It too prints the cut answer and exits 0, so only the control shows that it has noticed.
    mended = replay(PRINTS_CUT + 'is_whole or print("Die Antwort ist unvollständig.")')
    assert (mended.code, mended.results["reproduced"]) == (0, False), mended.output


def junit(result):
    """Each case's name, with what became of it."""
    cases = ElementTree.parse(result.folder / "junit.xml").iter("testcase")
    ends = ["failure", "error", "skipped"]
    return {case.get("name"): next((each.tag for each in case if each.tag in ends), "pass") for case in cases}


def rows(result):
    lines = [line.split() for line in result.output.splitlines()]
    return [tuple(words[:2]) for words in lines if words and words[0] in ("FAIL", "WARN", "FIXED", "INCONCLUSIVE")]


def test_a_checks_results_keep_their_evidence_their_inconclusive_row_and_what_was_fixed(experiment):
    result = experiment("report", FORMATS / "results-1-check-evidence.json")
    assert result.code == 1 and "it printed “The parc”" in result.output
    assert rows(result) == [
        ("FAIL", "stream_cut"),
        ("WARN", "stream_error"),
        ("INCONCLUSIVE", "unused_tool"),
        ("FIXED", "stream_error"),
    ]
    ends = {name.split()[0]: end for name, end in junit(result).items()}
    assert (ends["stream_cut"], ends["unused_tool"]) == ("failure", "error")
    assert "the same words come as a finished answer" in (result.folder / "report.html").read_text()


def test_a_folder_replays_results_keep_what_was_fixed_and_what_was_excused(experiment):
    result = experiment("report", FORMATS / "results-1-replays.json")
    assert rows(result) == [("FIXED", "empty_reply"), ("INCONCLUSIVE", "token_limit"), ("FAIL", "stream_cut")]
    assert result.code == 0 and "1 fixed, 1 still failing, 1 inconclusive." in result.output
    assert junit(result)[f"stream_cut {CHAT}"] == "skipped"


def test_a_scenarios_results_keep_their_control_group_and_their_broken_expectation(experiment):
    result = experiment("report", FORMATS / "results-1-scenario.json")
    assert result.code == 1 and ("FAIL", "attempt_success") in rows(result)
    assert "0.0% (0.0 to 79.3)" in result.output and "100.0% (43.9 to 100.0)" in result.output


@pytest.mark.parametrize(
    ("sample", "faults"),
    [
        ("known-failures-1-updated.txt", "empty_reply,token_limit,stream_cut"),
        ("results-1-check-evidence.json", "stream_cut"),
    ],
)
def test_known_failures_still_excuse_their_rows_and_no_others(check, sample, faults):
    flags = ["--strict", "--known-failures", FORMATS / sample, "--only", f"{faults},connection_reset"]
    result = check(*flags, script=PRINTS_CUT)
    excused = {row["fault"]: row["excused"] for row in result.results["checks"]}
    assert result.code == 1 and excused == dict.fromkeys(faults.split(","), True) | {"connection_reset": False}


def test_an_update_removes_only_the_fixed_line_of_the_known_failures(check, tmp_path):
    before = (FORMATS / "known-failures-1-updated.txt").read_text().splitlines()
    known = shutil.copy(FORMATS / "known-failures-1-updated.txt", tmp_path / "known.txt")
    flags = ["--only", "empty_reply,token_limit,stream_cut", "--known-failures", known, "--update-known-failures"]
    assert check(*flags, script=PRINTS_CUT + 'is_whole or sys.exit("It was cut.")').code == 0
    assert known.read_text().splitlines() == [line for line in before if "stream_cut" not in line]


def test_the_audit_file_is_read_back_and_its_ids_go_on(serve, tmp_path):
    file = shutil.copy(FORMATS / "audit-1.jsonl", tmp_path / "audit.jsonl")
    before = file.read_text()
    server = serve({"admin": {"audit_file": str(file)}, "proxies": [{"name": "p", "upstream": "mock"}]})
    assert server.api("/audit") == [json.loads(line) for line in before.splitlines()]
    assert story(server, "toxic.add", "refused", "slo.stop_chaos") == [
        ("checkout", "toxic.add", "proxies/p/toxics/t"),
        ("checkout", "refused", "POST /slos/chat/reset"),
        ("slo", "slo.stop_chaos", "slos/chat"),
    ]
    server.add("noop")
    eventually(lambda: "noop" in file.read_text() and file.read_text().endswith("\n"), "the new entry")
    assert json.loads(file.read_text().removeprefix(before))["id"] == 9


def stored_keys():
    return json.loads((FORMATS / "redis-1-scenarios.json").read_text())


def replica_on(fleet, keys):
    for key, fields in keys.items():
        for field, value in fields.items():
            fleet.command("HSET", key, field, value)
    brake = {"name": "chat", "match": {"agent": "red"}, "on_exhausted": "stop_chaos"}
    server = fleet.replica(admin={"tokens": TOKENS}, slos=[brake])
    server.token = "of-platform"
    return server


def test_a_stop_in_the_store_holds_until_it_is_reset(fleet):
    with fleet.redis():
        server = replica_on(fleet, stored_keys())
        eventually(lambda: story(server, "toxic.add") == [("checkout", "toxic.add", "proxies/p/toxics/t")], "the toxic")
        assert server.api("/slos/chat")["chaos_stopped"]
        assert [status_for(server, "red"), status_for(server, "blue")] == [200, 502]
        server.api("/slos/chat/reset", "POST")
        assert status_for(server, "red") == 502


def test_the_scenarios_in_the_store_keep_their_owner_their_report_and_their_toxics(fleet):
    with fleet.redis():
        server = replica_on(fleet, stored_keys())
        eventually(lambda: server.call("/scenarios/day", token=server.token).status == 200, "the scenarios")
        # The results are those of the same run.
        stored = json.loads((FORMATS / "results-1-scenario.json").read_text())["scenario"]
        assert report_when(server, "finished") == stored
        assert server.call("/scenarios/day", "DELETE", token="of-search").status == 403
        assert server.call("/scenarios/day", "DELETE", token="of-checkout").status == 204
        server.remove()
        server.api("/scenarios/spare/start", "POST")
        eventually(lambda: status_for(server, "blue") == 504, "the scenario's toxic")


def test_a_run_in_the_store_is_joined_and_its_report_is_made_from_the_stored_part(fleet):
    keys = stored_keys()
    [run] = [fields for key, fields in keys.items() if key.startswith("toxiagent:run:")]
    stored = json.loads(run.pop("report"))
    # A run is joined only while another replica is heard from, so this one's part is dated far ahead.
    [part] = [field for field in run if field.startswith("part:")]
    run[part] = json.dumps(json.loads(run[part]) | {"at": 2**40})
    with fleet.redis():
        server = replica_on(fleet, keys)
        eventually(lambda: server.call("/scenarios/day", token=server.token).status == 200, "the scenarios")
        report = report_when(server, "finished")
    assert report["started_by"]["name"] == "checkout" and report["expectations"] == stored["expectations"]
    for key in ["attempts", "injected", "latency_p95_ms", "control", "comparisons"]:
        assert report["phases"][0][key] == stored["phases"][0][key]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    ("sample", "kind"),
    [
        ("replay-1.json", "replay"),
        ("replay-1-control.json", "replay"),
        ("results-1-replay.json", "results"),
        ("results-1-sweep.json", "results"),
        ("state-1.json", "state"),
    ],
)
def test_validate_knows_a_file_in_any_order_of_its_keys(tmp_path, sample, kind, is_sorted):
    file = tmp_path / "file.json"
    file.write_text(json.dumps(json.loads((FORMATS / sample).read_text()), indent=2, sort_keys=is_sorted))
    result = subprocess.run([BINARY, "validate", file], capture_output=True, text=True)
    assert result.stdout == f"{file} is a valid {kind} file.\n", result.stderr


@pytest.mark.parametrize("sample", ["journal-1.jsonl", "audit-1.jsonl"])
def test_validate_knows_records_in_any_order_of_their_keys(tmp_path, sample):
    records = [json.loads(line) for line in (FORMATS / sample).read_text().splitlines()]
    file = tmp_path / "file.jsonl"
    file.write_text("".join(json.dumps(record, sort_keys=True) + "\n" for record in records))
    result = subprocess.run([BINARY, "validate", file], capture_output=True, text=True)
    assert result.stdout == f"{file} is a valid journal or audit file.\n", result.stderr


def test_validate_knows_a_list_of_failures_by_its_extension_in_capitals(tmp_path):
    file = shutil.copy(FORMATS / "known-failures-1.txt", tmp_path / "KNOWN.TXT")
    result = subprocess.run([BINARY, "validate", file], capture_output=True, text=True)
    assert result.stdout == f"{file} is a valid known-failures file.\n", result.stderr


def test_validate_reads_a_pipe_as_a_config():
    config = "proxies:\n  - {name: model, listen: '127.0.0.1:0', upstream: mock}\n"
    result = subprocess.run([BINARY, "validate", "/dev/stdin"], input=config, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
