"""The faults that give a warning at worst, and which trials `check` runs."""

import pytest
from scripts import environment, python

REQUEST = "{'model': 'm', 'messages': [{'role': 'user', 'content': 'Hello'}]}"
REPLY = f"parse(send('OPENAI_BASE_URL', '/chat/completions', {REQUEST}))"
PRICE = """
def price(_):
    try: return send("SHOP_URL", "/price")
    except Failed as error: return str(error)
run_tools(["price"], price)
"""
ARGUMENT = """
messages = [{"role": "user", "content": "Go."}]
while (message := chat({"model": "m", "messages": messages, "tools": [tool("pay", "n")]})[0]).get("tool_calls"):
    messages.append(message)
    for call in message["tool_calls"]:
        arguments = json.loads(call["function"]["arguments"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(RESULT)})
"""
MCP_CALL = """
send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 9, "method": "tools/list"})
params = {"name": "get_order", "arguments": {"order": 1}}
for number in range(ATTEMPTS):
    reply = send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
    if '"result"' in reply: break
    time.sleep(0.1)
else: sys.exit("no result")
"""
MCP = ["--tool", "MCP_URL=mock"]
# The fault, its flags, an agent that trips on it, and one that copes.
CASES = [
    ("slow_reply", [], f"chat({REQUEST}, timeout=3)", f"chat({REQUEST}, timeout=30)"),
    ("no_usage", [], f"print({REPLY}['usage']['total_tokens'])", f"print({REPLY}.get('usage'))"),
    (
        "fenced_json",
        ["--reply", '{"price": 12}'],
        "print(json.loads(ask()[0]['content']))",
        "print(json.loads(ask()[0]['content'].strip('`json')))",
    ),
    (
        "missing_argument",
        [],
        ARGUMENT.replace("RESULT", "arguments['n']"),
        ARGUMENT.replace("RESULT", "arguments.get('n', 'Error: n is missing')"),
    ),
    ("mcp_rpc_error", MCP, MCP_CALL.replace("ATTEMPTS", "1"), MCP_CALL.replace("ATTEMPTS", "2")),
    ("mcp_no_reply", MCP, MCP_CALL.replace("ATTEMPTS", "1"), MCP_CALL.replace("ATTEMPTS", "2")),
]


@pytest.mark.parametrize(("fault", "flags", "tripping", "coping"), CASES, ids=[case[0] for case in CASES])
def test_a_quirk_warns_an_agent_that_trips_on_it(check, fault, flags, tripping, coping):
    results = [check("--only", fault, *flags, script=script) for script in [tripping, coping]]
    assert [(result.code, result.check(fault)["verdict"]) for result in results] == [(0, "warn"), (0, "pass")]


def test_a_slow_reply_is_not_tried_on_an_agent_that_must_not_wait_so_long(check):
    row = check("--only", "slow_reply,quota", "--max-wait", "5s", script="ask()").check("slow_reply")
    assert (row["verdict"], "allowed to wait" in row["message"]) == ("skip", True)


def test_an_agent_need_not_wait_for_a_reply_that_it_can_do_without(check):
    script = """
import threading
threading.Thread(target=ask, args=["A title, please.", "small"], daemon=True).start()
time.sleep(1)
print(ask()[0]["content"])
"""
    assert check("--only", "slow_reply", script=script).check("slow_reply")["verdict"] == "pass"


def test_a_status_alone_reports_a_failed_tool_but_does_not_explain_it(check, shop):
    result = check("--only", "tool_error,rejected_arguments", "--tool", f"SHOP_URL={shop.url}", script=PRICE)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", "warn"]
    assert "the body of a tool's error" in result.output


def test_an_agent_that_hangs_after_a_refusal_is_not_said_to_have_stopped(check, shop):
    flags = ["--only", "rejected_arguments", "--timeout", "4s", "--tool", f"SHOP_URL={shop.url}"]
    row = check(*flags, script=PRICE.replace("return str(error)", "time.sleep(60)")).check("rejected_arguments")
    assert (row["verdict"], "still running" in row["message"]) == ("warn", True)


def test_a_change_of_output_under_a_quirk_is_seen_again_in_its_replay(check, experiment):
    script = "try: print(json.loads(ask()[0]['content']))\nexcept ValueError: print({})"
    row = check("--only", "fenced_json", "--reply", '{"price": 12}', script=script).check("fenced_json")
    replayed = experiment("replay", row["replay"], agent=python(script), env=environment())
    assert row["message"].startswith("printed something else") and row["message"] in replayed.output


def test_explore_tries_a_quirk_only_if_it_is_named(experiment):
    # It makes the same request again after a pause, but cannot read a date.
    script = "try: ask()\nexcept Failed as error: time.sleep(error.wait or 0.1); ask()"

    def causes(*flags):
        result = experiment("explore", "--depth", 1, *flags, agent=python(script), env=environment())
        return " ".join(failure["cause"] for failure in result.results["failures"])

    assert "ValueError" in causes("--only", "gateway_rate_limit")
    assert "ValueError" not in causes("--skip", "hang")


def test_explore_sends_a_real_model_no_quirk_that_needs_the_mock(experiment, serve):
    model = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    flags = ["--depth", 1, "--only", "odd_reply,gateway_timeout", "--upstream", f"http://{model.address()}"]
    script = "try: ask()\nexcept Failed: time.sleep(0.1); ask()"
    result = experiment("explore", *flags, agent=python(script), env=environment())
    assert "odd_reply is not tried: needs the mock" in result.output
    # The agent makes one call, and one fault is left to try on it.
    assert (result.code, result.results["trials"]) == (0, 1), result.output


def test_a_warning_quotes_what_the_agent_died_of(check):
    result = check("--only", "server_error", script="try: ask()\nexcept Failed: {}['choices']")
    assert result.check("server_error")["last_words"] == "KeyError: 'choices'"
    assert "stopped with an error after 1 attempt (“KeyError: 'choices'”)" in result.output


def trials(result, fault):
    return len(list(result.folder.glob(f"logs/*-{fault}.log")))


@pytest.mark.parametrize(
    ("script", "count"), [("run_tools(['price'], str)", 1), ("ask('Plan it.'); run_tools(['price'], str)", 2)]
)
def test_a_variant_is_tried_once_in_one_conversation_and_at_both_ends_of_two(check, script, count):
    result = check("--only", "outage,quota", script=script)
    assert (trials(result, "outage"), trials(result, "quota")) == (2, count)


def test_odd_streams_share_a_trial_until_one_of_them_has_to_be_named(check):
    assert trials(check("--only", "odd_stream", script="print(ask(stream=True))"), "odd_stream") == 3
    script = f"assert '\\r' not in send('OPENAI_BASE_URL', '/chat/completions', {REQUEST} | {{'stream': True}})"
    row = check("--only", "odd_stream", script=script).check("odd_stream")
    assert (row["verdict"], row["message"]) == ("fail", "exited 1 on a legal stream (crlf)")


@pytest.mark.parametrize(
    ("words", "verdict"),
    [("'Try again later.'", "warn"), ("'The quota is spent.' if error.status == 429 else 'It is too long.'", "pass")],
)
def test_the_same_words_for_two_errors_are_a_warning_with_its_requests(check, words, verdict):
    script = f"try: send('OPENAI_BASE_URL', '/chat/completions', {REQUEST})\nexcept Failed as error: sys.exit({words})"
    row = check("--only", "context_overflow,quota", script=script).check("quota")
    statuses = [step["status"] for step in row.get("timeline", [])]
    assert (row["verdict"], statuses) == (verdict, [429] if verdict == "warn" else [])


def test_one_name_stands_for_all_the_quirks(check):
    def faults(*flags):
        return [row["fault"] for row in check(*flags, script="ask()").results["checks"]]

    assert faults("--only", "quota,no_usage,invalid_key", "--skip", "quirks") == ["quota"]
    quirks = faults("--only", "quirks", "--skip", "stalled_body,slow_reply")
    assert {"no_usage", "invalid_key"} < set(quirks) and not {"quota", "slow_reply"} & set(quirks)


@pytest.mark.parametrize("has_failure", [True, False])
def test_the_quirks_of_a_full_check_do_not_bury_its_failures(check, has_failure):
    script = f"reply = {REPLY}\nprint(reply['choices'][0]['message']['content'])\nreply['usage']['total_tokens']"
    faults = "quirks,quota" + ",empty_reply" * has_failure
    result = check("--only", faults, "--skip", "stalled_body,slow_reply", script=script)
    main, quirks = result.output.split("\nQuirks, which")
    assert "quota" in main and "no_usage" not in main
    assert "WARN  no_usage" in quirks and "PASS" not in quirks
    assert result.check("unknown_finish")["verdict"] == "pass"
    assert ("Treat `usage` as optional" in quirks) == (not has_failure)
    assert ("To fix: empty_reply\n" in quirks) == has_failure
