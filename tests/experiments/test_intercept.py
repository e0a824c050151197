"""`--intercept`, on agents whose URLs are written in their code."""

import os
import sys

import pytest
from harness import ROOT
from isolated import ISOLATED, SHOP

AGENTS = ROOT / "tests/agents"
PAY = ["--tool-host", f"pay.example.com={SHOP}"]
CHARGE = "curl -sf -d {} https://pay.example.com/charges"
ASK = """curl -sf -d '{"model":"m","messages":[{"role":"user","content":"Hi"}]}' https://api.openai.com/v1/chat/completions"""
CLIENTS = {
    **{name: [sys.executable, AGENTS / "hard_coded.py", name] for name in ["httpx", "requests", "aiohttp", "urllib"]},
    **{f"node {name}": ["node", AGENTS / "hard_coded.mjs", name] for name in ["fetch", "https"]},
    "curl": ["sh", AGENTS / "hard_coded.sh"],
}


@pytest.fixture
def isolated(experiment):
    def run(*arguments, agent, **variables):
        agent = ["sh", "-c", agent] if isinstance(agent, str) else agent
        return experiment(*arguments, agent=agent, wrapper=ISOLATED, env=os.environ | variables)

    return run


def kinds(row):
    return row["verdict"], [finding["kind"] for finding in row["findings"] if finding["severity"] == "fail"]


@pytest.mark.parametrize("client", CLIENTS)
def test_both_flaws_are_found_on_each_client(isolated, client):
    # The user's own list must not let the agent bypass the proxy.
    run = isolated("check", *PAY, "--only", "lost_reply,stream_cut", agent=CLIENTS[client], NO_PROXY="*")
    assert kinds(run.check("lost_reply", "POST pay.example.com/charges")) == ("fail", ["duplicate_write"])
    cut = run.check("stream_cut", "POST api.openai.com/v1/chat/completions")
    assert kinds(cut) == ("fail", ["accepted_broken_reply"])
    assert "unreached" not in run.results


def test_a_failure_replays_with_no_flag_and_the_fixed_agent_passes(isolated):
    flawed = CLIENTS["urllib"]
    run = isolated("check", *PAY, "--write", "POST /charges", "--only", "lost_reply,stream_cut", agent=flawed)
    assert run.check("lost_reply")["route"] == "POST pay.example.com/charges" and "note:" not in run.output
    for fault in ["lost_reply", "stream_cut"]:
        file = run.check(fault)["replay"]
        assert isolated("replay", file, agent=flawed).code == 1
        assert isolated("replay", file, agent=[*flawed, "fixed"]).code == 0
    assert "ch_1" not in (run.folder / "lost_reply.json").read_text()


def test_an_sdk_with_its_own_roots_is_reached(isolated):
    client = "stripe.StripeClient('sk_test_1', max_network_retries=2)"
    script = f"import stripe; {client}.v1.charges.create(dict(amount=1, currency='eur'))"
    flags = ["--tool-host", f"api.stripe.com={SHOP}", "--only", "lost_reply"]
    run = isolated("check", *flags, agent=[sys.executable, "-c", script])
    # Stripe's SDK retries with the same idempotency key.
    row = run.check("lost_reply", "POST api.stripe.com/v1/charges")
    assert (row["verdict"], row["message"]) == ("pass", "recovered on attempt 2")


PINNED = {
    "python": f"""{sys.executable} -c 'import ssl, urllib.request as u
u.urlopen("https://pay.example.com/charges", b"{{}}", context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))'""",
    "node": """node -e 'require("https").get("https://pay.example.com/", {ca: require("tls").rootCertificates})'""",
}


@pytest.mark.parametrize("client", PINNED)
def test_a_client_that_rejects_the_certificate_leaves_its_host_untested(isolated, client):
    run = isolated("check", *PAY, "--only", "outage", agent=f"{PINNED[client]}; {ASK}")
    row = run.check("unreached", "pay.example.com")
    assert (run.code, row["verdict"]) == (3, "inconclusive")
    assert "certificate" in row["message"] and "SSL_CERT_FILE" in row["hint"]
    assert run.results["coverage"]["untested_hosts"] == ["pay.example.com"]


def test_a_client_that_ignores_the_proxy_leaves_its_host_untested(isolated):
    run = isolated("check", *PAY, "--only", "outage", agent=f"{CHARGE} --noproxy '*'; {ASK}")
    assert run.code == 3 and "ignores HTTPS_PROXY" in run.check("unused_tool", "pay.example.com")["hint"]


def test_an_unlisted_host_is_refused_and_named_with_the_flags(isolated):
    run = isolated("check", "--intercept", "--only", "outage", agent=f"{CHARGE}; {ASK}")
    assert run.code == 0 and run.results["coverage"]["untested_hosts"] == ["pay.example.com"]
    assert [(each["host"], each["reason"]) for each in run.results["unreached"]] == [
        ("pay.example.com", "unlisted_host")
    ]
    for flag in [
        "--tool-host pay.example.com=URL",
        "--tool-host pay.example.com --live",
        "--pass-host pay.example.com",
    ]:
        assert flag in (run.folder / "report.md").read_text()

    alone = isolated("check", "--intercept", agent=CHARGE)
    assert alone.code == 3 and "--pass-host pay.example.com" in alone.output


def test_a_command_that_sends_nothing_is_told_of_each_way_in(isolated):
    run = isolated("check", agent=ASK)
    assert run.code == 3
    assert all(flag in run.output for flag in ["--intercept", "--mcp-command", "--attach"])


def test_a_real_host_needs_consent_even_for_one_run(isolated):
    for command in ["check", "run"]:
        run = isolated(command, "--tool-host", "pay.example.com", agent=CHARGE)
        assert run.code == 2 and "pay.example.com" in run.output and "--live" in run.output


def test_a_tool_on_this_machine_is_intercepted_and_the_other_proxies_still_work(isolated):
    model = ASK.replace("https://api.openai.com/v1", "$OPENAI_BASE_URL")
    pay = f"curl -sf -d {{}} {SHOP}/charges"
    flags = ["--tool-host", "127.0.0.1:9000", "--only", "lost_reply,connection_reset"]
    run = isolated("check", *flags, agent=f"({pay} || {pay}) && ({model} || {model})")
    assert kinds(run.check("lost_reply", "POST 127.0.0.1:9000/charges")) == ("fail", ["duplicate_write"])
    assert run.check("connection_reset", "/v1/chat")["verdict"] == "pass"
    assert "unreached" not in run.results


def test_only_its_own_provider_is_sent_to_the_upstream(isolated):
    other = ASK.replace("api.openai.com", "api.groq.com")
    run = isolated("run", "--intercept", "--upstream", SHOP, "--toxic", "latency:latency=1", agent=f"{ASK}; {other}")
    # The shop answers any POST with its hits, and the mock answers as a model.
    assert run.output.count('{"hits"') == 1 and run.output.index('{"hits"') < run.output.index('"choices"')


def test_the_users_own_python_and_node_settings_still_apply(isolated, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own site')")
    (tmp_path / "own.cjs").write_text("console.log('own preload')")
    variables = {"PYTHONPATH": str(tmp_path), "NODE_OPTIONS": f"--require {tmp_path / 'own.cjs'}"}
    agent = f"{sys.executable} -c pass; node -e 0; ls $(dirname $SSL_CERT_FILE); {ASK}"
    run = isolated("run", "--intercept", "--toxic", "latency:latency=1", agent=agent, **variables)
    log = (run.folder / "logs/run-1.log").read_text()
    assert "own site" in log and "own preload" in log
    assert "forward-ca.pem" in log and "key" not in log


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--tool-host", "https://me:hunter2@pay.example.com/x"], "no scheme or path"),
        (["--tool-host", "pay.example.com=localhost:9000"], "http://"),
        (["--tool-host", "localhost"], "localhost:9000"),
        (["--tool-host", "a.test=mock", "--pass-host", "A.test"], "twice"),
    ],
)
def test_a_mistake_in_a_flag_is_named(experiment, flags, complaint):
    run = experiment("check", *flags, agent=["true"])
    assert run.code == 2 and complaint in run.output and "hunter2" not in run.output


def test_one_providers_key_never_goes_to_another_that_copies_its_api(isolated):
    flags = ["--intercept", "--upstream", "https://api.groq.com/openai/v1", "--provider", "openai"]
    run = isolated("run", *flags, "--toxic", "latency:latency=1", agent=ASK)
    assert [(step["route"], step["status"]) for step in run.results["timeline"]] == [
        ("POST api.openai.com/v1/chat/completions", 200)
    ]


def test_a_replay_can_move_one_host_and_keeps_the_others(isolated):
    agent = f"curl -sf https://stock.example.com/ && ({CHARGE} || {CHARGE})"
    run = isolated("check", *PAY, "--tool-host", f"stock.example.com={SHOP}", "--only", "lost_reply", agent=agent)
    assert isolated("replay", run.check("lost_reply", "POST")["replay"], *PAY, agent=agent).code == 1
