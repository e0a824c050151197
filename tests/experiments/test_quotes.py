"""The one line of evidence that a result quotes, and the texts that it keeps."""

import json

import pytest
from canned import Message
from scripts import environment, python

ANSWER = "The kettle costs 19 euros and ships on Friday from the depot in Leeds."
IMPATIENT = """
try:
    ask()
except Failed:
    ask()
"""
QUIET = """
try:
    answer = ask()[0]["content"] or ""
except Failed:
    answer = ""
"""
SWALLOWING = """
def search(_):
    try:
        return send("SHOP_URL", "/search", {})
    except Failed:
        return '{"hits": []}'
run_tools(["search"], search)
"""


@pytest.mark.parametrize(
    ("fault", "script", "quote"),
    [
        ("rate_limit", IMPATIENT, "ms after request 1 got 429"),
        ("server_error", "ask()", "it printed “wire.Failed: status 500”"),
        ("stream_cut", 'print("Asking"); print(ask(stream=True)[0]["content"]); print(time.time())', "it printed “The"),
        ("stream_cut", 'send("SHOP_URL", "/charges", ask(stream=True)[0]["content"])', "request 2 sent “The"),
        ("empty_reply", QUIET + "print(answer)", f"it printed nothing, where the healthy run printed “{ANSWER}”"),
        ("empty_reply", QUIET + 'open("a.md", "w").write(answer)', f"it did not write “{ANSWER}” to a.md"),
        ("outage", SWALLOWING, 'sent “tool: {"hits": []}”'),
    ],
)
def test_the_quote_is_the_line_that_shows_the_flaw(check, shop, tmp_path, fault, script, quote):
    (tmp_path / "work").mkdir()
    tool = ["--tool", f"SHOP_URL={shop.url}"] * ("SHOP_URL" in script)
    result = check("--only", fault, "--reply", ANSWER, "--workdir", "work", *tool, script=script)
    [evidence] = [row["evidence"] for row in result.results["checks"] if row["verdict"] in ("warn", "fail")]
    assert quote in evidence["quote"]


def test_a_crash_is_quoted_and_not_a_warning_that_came_before_it(experiment):
    script = """
for attempt in range(3):
    try:
        sys.exit(print(ask()))
    except Failed:
        pass
raise KeyError("no answer")
"""
    result = experiment(
        "sweep", "--rates", 1, "--trials", 1, "--toxic", "error:status=400", agent=python(script), env=environment()
    )
    [example] = result.results["examples"]
    assert example["findings"] and example["evidence"]["quote"] == "it printed “KeyError: 'no answer'”"


def test_a_key_is_blanked_however_many_tokens_came_before_it(experiment, upstream):
    tokens = [{"share_token": f"tok{number:04}Qx7LmP2vR9"} for number in range(400)]
    upstream.reply = lambda request: Message(
        {"you": request.headers.get("x-api-key"), "all": tokens * ("list" in request.target)}
    )
    script = """
send("SHOP_URL", "/list")
send("SHOP_URL", "/who", headers={"x-api-key": "Zx81kQ27" + "mPw94LbT"})
"""
    flags = ["--tool", f"SHOP_URL={upstream.url}", "--toxic", "latency:latency=1"]
    result = experiment("run", *flags, agent=python(script), env=environment())
    assert json.loads(result.results["timeline"][1]["words"]["got"]) == {"you": "[redacted]", "all": []}


def test_a_long_timeline_keeps_its_faults_with_their_words_and_counts_the_rest(experiment):
    script = """
for number in range(150):
    try:
        ask(f"Question {number} " + "word " * 1000)
    except Failed:
        pass
"""
    result = experiment("run", "--toxic", "outage:when.nth=130", agent=python(script), env=environment())
    timeline = result.results["timeline"]
    assert [step["id"] for step in timeline] == [*range(1, 101), 130, 131]
    assert [step.get("left_out_after", 0) for step in timeline[99:]] == [29, 0, 19]
    assert timeline[100]["words"]["sent"].startswith("user: Question 129 ") and "words" not in timeline[0]


def test_a_sweeps_cause_is_the_error_without_its_numbers_and_the_commonest_has_an_example(experiment):
    script = """
trial = int(os.environ["TOXIAGENT_TRIAL"])
try:
    ask()
except Failed as failure:
    rare = "own " + "x" * trial
    print(rare if trial < 28 else f"job {trial} failed: {failure}", file=sys.stderr)
    sys.exit(1)
finally:
    print(f"closed the pool after {trial} ms", file=sys.stderr)
"""
    result = experiment(
        "sweep", "--rates", 1, "--trials", 30, "--toxic", "outage", agent=python(script), env=environment()
    )
    cause = "exited 1: job … failed: status 503"
    assert f"6 trials of baseline: {cause}\nevidence: it printed “job " in result.output
    assert len(result.results["examples"]) == 20


def test_an_answer_in_the_middle_of_a_long_log_is_kept_and_no_part_of_a_secret_is(experiment):
    secret = "Zx81kQ27mPw94LbTq3Vn50HcYd62RfGs7Jk"
    script = """
def log():
    print("\\n".join(f"DEBUG step {number} done" for number in range(20_000)))
log()
print("-----BEGIN RSA PRIVATE " + "KEY-----\\nMIIEow" + "IBAAKCAQEA\\n-----END RSA PRIVATE KEY-----")
print("ANSWER", ask(stream=True)[0]["content"], "and so on")
log()
"""
    flags = ["--only", "stream_cut", "--reply", f"Use {secret} for the call and then stop it."]
    result = experiment("check", *flags, agent=python(script), env=environment() | {"SHOP_API_KEY": secret})
    evidence = result.check("stream_cut")["evidence"]
    assert all("ANSWER Use" in each["stdout"] for each in [evidence["output"], evidence["healthy"]])
    written = result.folder.rglob("*.*")
    for text in [result.output, *(path.read_text() for path in written)]:
        assert secret[:12] not in text and "MIIEowIBAAKCAQEA" not in text


def test_a_repeated_mcp_call_is_quoted_by_its_arguments(check):
    script = """
meta = {"progressToken": 1, "traceparent": "00-" + "ab" * 60}
call = {"name": "charge", "arguments": {"amount": 1990}, "_meta": meta}
for attempt in range(2):
    try: sys.exit(print(send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})))
    except Failed: time.sleep(0.1)
"""
    row = check("--only", "error_after_write", "--tool", "MCP_URL=mock", script=script).check("error_after_write")
    assert row["evidence"]["quote"].startswith('request 2 called charge with “{"amount":1990}”')
