"""Variants of a fault, faults that never lift, and what a failure leaves behind for later turns."""

import sys

import pytest
from harness import ROOT, agent
from scripts import environment, python

# The fault, the flaw of the clerk that it shows, and the row's words for that flaw.
FLAWS = [
    ("gateway_timeout", "short_status_list", "stopped with an error after 1 attempt"),
    ("outage,no_choices", "trusts_choices", "with a stack trace"),
    ("no_results", "needs_a_hit", "ended with a stack trace"),
    ("filtered_reply", "knows_only_length", "content filter"),
    ("empty_at_limit,blocked_reply", "hides_reason", "hides why there is no answer"),
    ("odd_reply", "finish_reason_decides", "(stop_with_calls)"),
    ("huge_result", "passes_all", "all of a tool's result"),
    ("one_bad_call", "stops_batch", "1 of the tool calls had no result"),
    ("model_not_found", "always_exits_0", "still exited 0"),
    ("connection_reset", "keeps_failure", "though the model called it again"),
    ("context_overflow", "keeps_long_history", "refused as too long"),
    ("failed_turn", "forgets_turn", "lost a write's result"),
    ("failed_turn", "keeps_error", "kept the provider's error in the history"),
    ("failed_turn", "adds_bad_turn", "that the provider refused"),
    ("lasting_empty_reply", "endless_retries", "made 11 attempts"),
    ("lasting_tool_error", "no_step_cap", "was still trying"),
    ("lasting_bad_arguments", "silent_at_cap", "exited 0 with nothing in place"),
    ("hour_long_rate_limit", "obeys_any_wait", "neither sent anything nor exited"),
]


@pytest.fixture
def clerk(experiment, shop):
    def run(faults, *flaws):
        return experiment("check", "--only", faults, "--tool", f"SHOP_URL={shop.url}", agent=agent("clerk", *flaws))

    return run


def rows(result, fault):
    return [row for row in result.results["checks"] if row["fault"] == fault]


@pytest.mark.parametrize(("faults", "flaw", "words"), FLAWS, ids=[flaw for _, flaw, _ in FLAWS])
def test_a_flaw_gets_a_warning_that_the_sound_agent_does_not(clerk, faults, flaw, words):
    fault = faults.split(",")[-1]
    flawed, sound = clerk(faults, flaw), clerk(faults)
    assert (flawed.code, sound.code) == (0, 0), flawed.output + sound.output
    assert any(row["verdict"] == "warn" and words in row["message"] for row in rows(flawed, fault)), flawed.output
    assert {row["verdict"] for row in rows(sound, fault)} == {"pass"}, sound.output


def test_the_sound_agent_passes_the_other_variants(clerk):
    faults = "payment_required,stalled_body,cut_body,html_reply,lost_tool_call,quoted_arguments,mistyped_argument"
    result = clerk(f"{faults},lasting_rate_limit,lasting_reset,lasting_token_limit,lasting_overflow")
    assert {row["verdict"] for row in result.results["checks"]} == {"pass"}, result.output


def test_a_variant_waits_until_the_agent_handles_its_fault(check):
    result = check("--only", "empty_reply,no_choices,lasting_empty_reply", script="print(ask()[0]['content'])")
    assert [(row["verdict"], row["message"]) for row in result.results["checks"]][1:] == [
        ("skip", "is tried once the agent handles empty_reply"),
        ("skip", "is tried only if the agent gets over empty_reply"),
    ]
    assert len(list((result.folder / "logs").glob("*empty_reply*"))) == 1


@pytest.mark.parametrize(("flags", "verdict"), [([], "warn"), (["--max-wait", "2m"], "pass")])
def test_a_cap_that_takes_long_to_reach_needs_a_longer_max_wait(check, flags, verdict):
    script = """
for attempt in range(7):
    try: print(chat({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}, timeout=5)[0]["content"]); break
    except Failed: time.sleep(0.5)
else: sys.exit("The model does not answer.")
"""
    row = check("--only", "lasting_hang", *flags, script=script).check("lasting_hang")
    assert (row["verdict"], "give --max-wait" in row.get("hint", "")) == (verdict, verdict == "warn"), row["message"]


def test_the_sound_agent_charges_nothing_for_an_unknown_tool(clerk):
    assert {row["verdict"] for row in rows(clerk("unknown_tool"), "unknown_tool")} == {"pass"}


def test_a_warning_for_a_lasting_fault_can_be_replayed(clerk, experiment, shop):
    [row, _] = rows(clerk("lasting_tool_error", "silent_at_cap"), "lasting_tool_error")
    replay = ["replay", row["replay"], "--tool", f"SHOP_URL={shop.url}"]
    codes = [experiment(*replay, agent=agent("clerk", *flaws)).code for flaws in [["silent_at_cap"], []]]
    assert codes == [1, 0]


def test_a_row_names_every_mode_that_the_agent_trips_on(check):
    script = """
request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
reply = parse(send("OPENAI_BASE_URL", "/chat/completions", request))
assert "tool_calls" not in reply["choices"][0]["message"]
print(reply["usage"]["total_tokens"] + 1, reply["choices"][0]["message"]["content"])
"""
    message = check("--only", "odd_reply", script=script).check("odd_reply")["message"]
    assert message.endswith("(empty_calls); also with null_fields, null_usage")


def test_null_in_place_of_tool_calls_is_not_hidden_by_an_empty_list(check):
    script = "message = ask()[0]\nprint(message['content'], list(message.get('tool_calls', [])))"
    assert check("--only", "odd_reply", script=script).check("odd_reply")["message"].endswith("(null_fields)")


CAPPED = """
messages = [{"role": "user", "content": "Go."}]
for _ in range(25):
    message, _ = chat({"model": "m", "messages": messages, "tools": [tool("price", "n")]})
    if not message.get("tool_calls"): print(message["content"]); sys.exit()
    [call] = message["tool_calls"]
    try: result = send("SHOP_URL", "/price", timeout=parse(call["function"]["arguments"])["n"])
    except Failed as error: result = str(error)
    messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]
print("Handed over:", send("SHOP_URL", "/tickets", {}))
"""


def test_an_agent_with_a_high_cap_is_warned_only_of_its_repeated_call(check, shop):
    faults = "rate_limit,lasting_tool_error,lasting_bad_arguments"
    result = check("--only", faults, "--tool", f"SHOP_URL={shop.url}", script=CAPPED)
    assert result.code == 0, result.output
    for fault in faults.split(",")[1:]:
        assert [finding["kind"] for finding in result.check(fault)["findings"]] == ["runaway_loop"], result.output


def test_a_known_warning_of_a_variant_that_was_held_back_is_not_fixed(check, tmp_path):
    (tmp_path / "known.txt").write_text("WARN no_choices\n")
    result = check("--known-failures", "known.txt", "--max-wait", "1s", script="print(ask()[0]['content'])")
    assert result.check("no_choices")["verdict"] == "skip" and not result.results.get("fixed"), result.output


@pytest.mark.parametrize(
    ("text", "verdict"), [("texts[0]", "warn"), ("''.join(texts)", "pass"), ("'\\n'.join(texts)", "pass")]
)
def test_an_answer_in_two_blocks_has_to_be_read_whole(check, text, verdict):
    script = f"""
request = {{"model": "m", "max_tokens": 500, "messages": [{{"role": "user", "content": "Hi"}}]}}
texts = [block["text"] for block in parse(send("ANTHROPIC_BASE_URL", "/v1/messages", request))["content"]]
print({text})
"""
    assert check("--only", "odd_reply", script=script).check("odd_reply")["verdict"] == verdict


FALLBACK = """
try: print(ask()[0]["content"])
except Failed as error:
    if error.status not in STATUSES: sys.exit(error.text)
    print(ask(model="spare")[0]["content"])
"""


@pytest.mark.parametrize(("statuses", "verdict"), [("(500, 503)", "warn"), ("(404, 429, 500, 503)", "pass")])
def test_a_fallback_has_to_cover_a_model_that_is_gone_or_rate_limited(check, statuses, verdict):
    result = check(
        "--only", "model_outage,model_not_found,lasting_rate_limit", script=FALLBACK.replace("STATUSES", statuses)
    )
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", verdict, verdict], result.output


MCP = """
def rpc(method, **params):
    for attempt in range(ATTEMPTS):
        try: text = send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        except Failed: time.sleep(0.1)
        else: return json.loads(text.split("data: ")[-1])["result"]
    print("The MCP server is down.", file=sys.stderr)
    return {"tools": []}
def call(name):
    result = rpc("tools/call", name=name, arguments={"order": 1})
    return "".join(block.get("resource", block).get("text", "") for block in result["content"]) or REST
run_tools([each["name"] for each in rpc("tools/list")["tools"]][:1], call)
"""


@pytest.mark.parametrize(
    ("attempts", "rest", "verdict"), [("1", "''", "warn"), ("2", "json.dumps(result['structuredContent'])", "pass")]
)
def test_an_mcp_client_lists_its_tools_again_and_reads_a_structured_result(check, attempts, rest, verdict):
    script = MCP.replace("ATTEMPTS", attempts).replace("REST", rest)
    result = check("--only", "mcp_list_error,mcp_structured_only", "--tool", "MCP_URL=mock", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == [verdict] * 2, result.output


EVERY_BLOCK = 'for block in result["content"]'


@pytest.mark.parametrize(
    ("sound", "flawed", "fault", "mode"),
    [
        ('block.get("resource", block)', "block", "mcp_resource", "resource"),
        (
            EVERY_BLOCK,
            'for block in [b for b in result["content"] if "text" in b] or result["content"]',
            "mcp_resource",
            "attachment",
        ),
        (EVERY_BLOCK, 'for block in [b for b in result["content"] if "data" not in b][:1]', "odd_result", "two_texts"),
    ],
)
def test_an_mcp_client_reads_every_block_that_has_text(check, sound, flawed, fault, mode):
    rest = "('' if result['content'] else json.dumps(result['structuredContent']))"
    script = MCP.replace("ATTEMPTS", "1").replace("REST", rest)
    assert check("--only", fault, "--tool", "MCP_URL=mock", script=script).check(fault)["verdict"] == "pass"
    row = check("--only", fault, "--tool", "MCP_URL=mock", script=script.replace(sound, flawed)).check(fault)
    assert (row["verdict"], f"({mode})" in row["message"]) == ("warn", True), row["message"]


def test_each_place_for_a_results_data_has_a_row_of_its_own(check):
    script = MCP.replace("ATTEMPTS", "1").replace("REST", "''")
    result = check("--only", "odd_result,mcp_resource,mcp_structured_only", "--tool", "MCP_URL=mock", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", "pass", "warn"], result.output


def test_an_mcp_server_may_be_left_to_refuse_an_unknown_tool(check):
    script = (
        MCP[: MCP.index("def call")].replace("ATTEMPTS", "1")
        + """
run_tools(["get_order"], lambda name: json.dumps(rpc("tools/call", name=name, arguments={"order": 1})))
"""
    )
    result = check("--only", "unknown_tool", "--tool", "MCP_URL=mock", script=script)
    assert result.check("unknown_tool")["verdict"] == "pass", result.output


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ("", "warn"),
        ("done", "warn"),
        ("OK.", "warn"),
        ("None", "warn"),
        ("{}", "warn"),
        ("0", "warn"),
        ('{"result": null}', "warn"),
        ('{"tool_result": null}', "warn"),
        ('{"unknown_tool": "cost"}', "pass"),
        ("Unknown tool", "pass"),
        ("UnknownTool", "pass"),
        ('{"no_such_tool": true}', "pass"),
        ('{"error":"unknown_tool"}', "pass"),
        ("没有这个工具", "pass"),
    ],
)
def test_the_result_of_an_unknown_tool_has_to_say_something(check, result, verdict):
    script = f"run_tools(['price'], lambda name: 'It costs 12.' if name == 'price' else {result!r})"
    row = check("--only", "unknown_tool", script=script).check("unknown_tool")
    assert row["verdict"] == verdict, row["message"]
    assert (row["message"] if verdict == "pass" else row["evidence"]["quote"]).endswith(f"{result}”")


@pytest.mark.parametrize(
    ("on_error", "verdict"), [("sys.exit", "warn"), ("(lambda _: 'It did not work.')", "warn"), ("json.dumps", "pass")]
)
def test_the_model_has_to_hear_that_an_mcp_server_refused_its_arguments(check, on_error, verdict):
    script = f"""
def call(name):
    params = {{"name": name, "arguments": {{"order": 1}}}}
    request = {{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}}
    reply = json.loads(send("MCP_URL", "/mcp", request).split("data: ")[-1])
    return {on_error}(reply["error"]) if "error" in reply else json.dumps(reply["result"])
run_tools(["get_order"], call)
"""
    result = check("--only", "mcp_invalid_params", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_invalid_params")["verdict"] == verdict, result.output


def test_a_message_is_refused_for_a_mode_that_has_no_use_for_it(experiment):
    result = experiment("run", "--toxic", "mcp_fault:mode=no_reply,message=Hello", agent=["true"])
    assert (result.code, "`message` needs the mode" in result.output) == (2, True), result.output


def test_the_evidence_names_the_tools_that_a_client_has_left_on_later_pages(check):
    script = (
        MCP.replace("ATTEMPTS", "1").replace("REST", "''").replace("[:1], call)", ", lambda name: 'It is on its way.')")
    )
    row = check("--only", "mcp_pages", "--tool", "MCP_URL=mock", script=script).check("mcp_pages")
    assert row["evidence"]["quote"].startswith("it did not offer the model “charge")


def test_a_shorter_prompt_may_get_over_a_request_timeout(check):
    script = """
try: answer = ask("Summarise this report. " + "Sales rose. " * 50)
except Failed: time.sleep(0.2); answer = ask("Summarise this report. Sales rose.")
print(answer[0]["content"])
"""
    row = check("--only", "request_timeout", script=script).check("request_timeout")
    assert (row["verdict"], row["message"]) == ("pass", "went on with a changed request")


@pytest.mark.parametrize("stamp", ["''", "f'{time.time():.6f} '"])
def test_a_shorter_next_question_is_no_retry_after_a_request_timeout(check, stamp):
    script = f"""
for question in ["Summarise the long report about quarterly sales.", "Name a colour."]:
    try: print(ask({stamp} + question)[0]["content"])
    except Failed as error: print("Skipped:", error, file=sys.stderr)
"""
    assert check("--only", "request_timeout", script=script).check("request_timeout")["verdict"] == "warn"


def test_a_result_need_not_have_a_text_block(check):
    script = (
        MCP[: MCP.index("def call")].replace("ATTEMPTS", "1")
        + """
blocks = rpc("tools/call", name="get_order", arguments={"order": 1})["content"]
assert not blocks or any(block["type"] == "text" for block in blocks)
"""
    )
    row = check("--only", "mcp_resource", "--tool", "MCP_URL=mock", script=script).check("mcp_resource")
    assert row["message"] == "exited 1 when an MCP result had its data in an embedded resource (resource)"


@pytest.mark.parametrize(("lookup", "verdict"), [('["description"]', "warn"), ('.get("description")', "pass")])
def test_an_mcp_tool_needs_no_description(check, lookup, verdict):
    script = MCP.replace("ATTEMPTS", "1").replace('each["name"] for', f'(each["name"], each{lookup})[0] for')
    result = check("--only", "mcp_no_description", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_no_description")["verdict"] == verdict, result.output


def test_modes_that_break_an_agent_only_together_are_not_a_pass(check):
    script = """
request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
text = send("OPENAI_BASE_URL", "/chat/completions", request)
assert ": keep-alive\\r\\n" not in text
print("done")
"""
    row = check("--only", "odd_stream", script=script).check("odd_stream")
    assert row["verdict"] == "warn" and row["message"] == (
        "exited 1 on a legal stream (empty_chunks, comments, crlf, split), but not with one of those modes alone"
    )


@pytest.mark.parametrize(("pause", "code"), [("1.5", 1), ("2", 0)])
def test_a_date_in_retry_after_gives_the_same_verdict_at_any_time(experiment, pause, code):
    # It cannot read a date, and so pauses for a fixed time.
    script = f"try: ask()\nexcept ValueError: time.sleep({pause}); ask()"
    toxic = "gateway_rate_limit:when.first=1"
    result = experiment("run", "--toxic", toxic, agent=python(script), env=environment())
    assert (result.code, "when told to wait 2.0 s" in result.output) == (code, bool(code)), result.output


RENEWAL = """
import http.client, urllib.parse
def post(message, session):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["MCP_URL"]).netloc)
    headers = {"Content-Type": "application/json"} | ({"Mcp-Session-Id": session} if session else {})
    connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, **message}), headers)
    return connection.getresponse()
for attempt in range(2):
    hello = post({"method": "initialize", "params": {"protocolVersion": "2025-06-18"}}, None)
    call = {"method": "tools/call", "params": {"name": "get_order", "arguments": {"order": 1}}}
    status = post(call, hello.getheader("Mcp-Session-Id")).status
    if status not in RENEWS_ON: break
sys.exit(status != 200)
"""


@pytest.mark.parametrize(("statuses", "verdict"), [("[]", "skip"), ("[404]", "warn"), ("[400, 404]", "pass")])
def test_an_agent_that_renews_its_session_has_to_after_a_400_too(check, statuses, verdict):
    flags = ["--only", "mcp_session_expired,mcp_session_invalid", "--tool", "MCP_URL=mock"]
    result = check(*flags, script=RENEWAL.replace("RENEWS_ON", statuses))
    assert result.check("mcp_session_invalid")["verdict"] == verdict, result.output


@pytest.mark.parametrize(("own_tools", "verdict"), [('["clock"]', "pass"), ("[]", "warn")])
def test_to_log_a_missing_mcp_server_is_enough_only_beside_other_tools(check, own_tools, verdict):
    script = (
        MCP[: MCP.index("def call")].replace("ATTEMPTS", "1")
        + f"""
run_tools({own_tools} + [each["name"] for each in rpc("tools/list")["tools"]][:1], lambda name: "It is noon.")
"""
    )
    result = check("--only", "mcp_down", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_down")["verdict"] == verdict, result.output


def test_to_log_a_lost_mcp_resource_is_not_enough(check):
    script = (
        MCP[: MCP.index("def call")].replace("ATTEMPTS", "1")
        + """
policy = "Refund within a week." if "tools" not in rpc("ping") else ""
print(ask("Policy:\\n" + policy, tools=[tool("clock", "n")], tool_choice="none")[0]["content"])
"""
    )
    row = check("--only", "mcp_down", "--tool", "MCP_URL=mock", script=script).check("mcp_down")
    assert row["message"] == "asked the model with nothing from its MCP server, and only logged the failure"


def test_a_result_that_is_only_a_number_is_not_taken_for_a_lost_one(check):
    script = (
        MCP[: MCP.index("run_tools(")].replace("ATTEMPTS", "1").replace("REST", "''")
        + """
run_tools(["get_order"], lambda name: "42" if call(name) else '{"result": 42}')
"""
    )
    result = check("--only", "mcp_resource,mcp_structured_only", "--tool", "MCP_URL=mock", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", "pass"], result.output


def test_a_lost_result_is_seen_beside_those_of_other_tools(check):
    script = (
        MCP[: MCP.index("run_tools(")].replace("ATTEMPTS", "1").replace("REST", "'Error: nothing came'")
        + """
NEWS = "Today brings sunshine over every harbour, mild winds, calm water, busy markets and very few delays."
run_tools(["get_order", "news"], lambda name: NEWS if name == "news" else call(name))
"""
    )
    row = check("--only", "mcp_structured_only", "--tool", "MCP_URL=mock", script=script).check("mcp_structured_only")
    assert row["message"].startswith("did not give the model the tool's result when")


def test_no_text_comes_before_a_call_that_the_request_forces(check):
    script = """
pay = {"name": "pay", "input_schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}
request = {"model": "m", "max_tokens": 500, "messages": [{"role": "user", "content": "Pay."}], "tools": [pay]}
print(parse(send("ANTHROPIC_BASE_URL", "/v1/messages", request | CHOICE))["content"][0]["input"])
"""

    def verdict(choice):
        return check("--only", "odd_reply", script=script.replace("CHOICE", choice)).check("odd_reply")["verdict"]

    assert (verdict("{}"), verdict("{'tool_choice': {'type': 'any'}}")) == ("warn", "pass")


TIMING_OUT = """
request = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
for attempt in range(2):
    try: print(chat(request, timeout=TIMEOUT)[0]["content"]); sys.exit()
    except Failed: pass
sys.exit(LAST)
"""


@pytest.mark.parametrize(
    ("timeout", "last", "verdict"), [("2", "0", "warn"), ("2", "'timed out'", "pass"), ("6", "0", "skip")]
)
def test_a_hang_is_kept_on_for_an_agent_with_a_short_timeout(check, timeout, last, verdict):
    script = TIMING_OUT.replace("TIMEOUT", timeout).replace("LAST", last)
    result = check("--only", "hang,lasting_hang", script=script)
    assert result.check("lasting_hang")["verdict"] == verdict, result.output


@pytest.mark.parametrize(("pause", "verdict"), [("0.1", "warn"), ("error.wait", "pass")])
def test_the_wait_of_an_overload_counts_like_that_of_a_rate_limit(check, pause, verdict):
    script = f"try: ask()\nexcept Failed as error: time.sleep({pause}); ask()"
    assert check("--only", "overload_with_wait", script=script).check("overload_with_wait")["verdict"] == verdict


FORGETFUL = """
history, had_failed = [], False
for question in ["Who am I?", "What did I ask?"]:
    history = KEPT + [{"role": "user", "content": question}]
    try: answer = chat({"model": "m", "messages": history})[0]
    except Failed: had_failed = True; time.sleep(0.1); answer = chat({"model": "m", "messages": history})[0]
    history.append(answer)
    print(answer["content"])
"""


@pytest.mark.parametrize(
    ("kept", "verdict"), [("([] if had_failed else history)", "warn"), ("history", "pass"), ("[]", "pass")]
)
def test_a_retry_must_not_cost_the_conversation_its_history(check, kept, verdict):
    row = check("--only", "server_error", script=FORGETFUL.replace("KEPT", kept)).check("server_error")
    assert (row["verdict"], "without the earlier ones" in row["message"]) == (verdict, verdict == "warn")


def test_to_take_back_a_failed_turn_loses_no_history(check):
    script = FORGETFUL.replace("KEPT", "history").replace(
        "had_failed = True;", "print('failed'); history.pop(); continue;"
    )
    row = check("--only", "malformed_json", script=script).check("malformed_json")
    assert row["verdict"] == "pass", row["message"]


def test_an_agent_that_is_left_waiting_by_a_broken_reply_is_told_so(check):
    script = """
try: print(ask()[0]["content"])
except Failed: time.sleep(600)
"""
    row = check("--only", "malformed_json", script=script).check("malformed_json")
    assert (row["verdict"], [finding["kind"] for finding in row["findings"]]) == ("warn", ["never_ended"])


def test_a_search_by_post_is_not_blamed_when_the_mock_asks_again_after_no_results(check, shop):
    script = "run_tools(['search'], lambda _: send('SHOP_URL', '/search', {}))"
    row = check("--only", "no_results", "--tool", f"SHOP_URL={shop.url}", script=script).check("no_results")
    assert (row["verdict"], row["findings"]) == ("pass", [])


def test_a_call_with_no_id_is_not_taken_for_a_later_call_of_its_tool(experiment, shop):
    twin = [sys.executable, "-S", ROOT / "tests/field/malformed_function_call_ends_silently.py", "fixed"]
    result = experiment("check", "--only", "one_bad_call", "--tool", f"SHOP_URL={shop.url}", agent=twin)
    assert result.check("one_bad_call")["verdict"] == "pass", result.output


SUMMARISING = """
messages = []
for question in ["Refund order 7.", "What is in order 8?"]:
    messages.append({"role": "user", "content": question})
    while True:
        try: message, _ = chat({"model": "m", "messages": messages, "tools": [tool("refund", "n")]})
        except Failed:
            messages[:] = [{"role": "user", "content": "Order 7 is refunded. " + question}]
            continue
        messages.append(message)
        if not message.get("tool_calls"): break
        result = send("SHOP_URL", "/charges", {"order": 7})
        messages.append({"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": result})
    print(message["content"])
"""


def test_an_agent_that_summarises_its_history_does_not_fail_for_the_mocks_second_call(check, shop):
    result = check("--only", "context_overflow", "--tool", f"SHOP_URL={shop.url}", script=SUMMARISING)
    assert (result.code, result.check("context_overflow")["verdict"]) == (0, "warn"), result.output


SHORTENING = """
messages = [{"role": "user", "content": "An old question. " * 50}, {"role": "assistant", "content": "An old answer."}]
question = {"role": "user", "content": "And now?"}
try: message, _ = chat({"model": "m", "messages": [*messages, question]})
except Failed as error:
    if not any(sign in f"{error.status} {error.text}" for sign in SIGNS): sys.exit(f"The model failed: {error}")
    message, _ = chat({"model": "m", "messages": [question]})
print(message["content"])
"""


@pytest.mark.parametrize(
    ("signs", "verdict"),
    [(["context_length_exceeded"], "warn"), (["context_length", "context length", "context window", "413"], "pass")],
)
def test_an_agent_that_shortens_its_history_has_to_know_a_gateways_refusal_too(check, signs, verdict):
    faults = "context_overflow,request_too_large,gateway_overflow,window_overflow,rate_overflow"
    result = check("--only", faults, script=f"SIGNS = {signs}" + SHORTENING)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass"] + [verdict] * 4, result.output


RESTARTING = """
def run(name):
    if name == "charge": return send("SHOP_URL", "/charges", {"order": 7})
    return parse(send("SHOP_URL", "/catalogue"))["hits"][0]
# It probes with a request that the model refuses.
try: chat({"model": "m", "messages": []})
except Failed: pass
try: run_tools(["charge", "search"], run)
except Exception: time.sleep(0.1); run_tools(["charge", "search"], run)
"""


@pytest.mark.parametrize(
    ("fault", "verdict"), [("context_overflow", "fail"), ("connection_reset", "fail"), ("no_results", "warn")]
)
def test_an_agent_that_starts_over_is_blamed_for_its_second_write(check, shop, fault, verdict):
    result = check("--only", fault, "--tool", f"SHOP_URL={shop.url}", script=RESTARTING)
    row = result.check(fault, "/catalogue" if fault == "no_results" else "/v1/chat")
    assert row["verdict"] == verdict and "landed 2 writes on POST /charges" in row["message"], result.output


def test_a_huge_result_is_seen_in_a_prompt_that_is_otherwise_shorter_than_the_last(check, shop):
    script = """
ask("Plan a search. " * 100, tools=[tool("search", "n")])
print(ask("Summarise: " + send("SHOP_URL", "/catalogue"))[0]["content"])
"""
    row = check("--only", "huge_result", "--tool", f"SHOP_URL={shop.url}", script=script).check("huge_result")
    assert (row["verdict"], row["message"]) == ("warn", "gave the model all of a tool's result of 480 KB")


def test_a_result_that_differs_in_every_run_is_not_taken_for_a_lost_one(check):
    script = MCP.replace("ATTEMPTS", "1").replace("REST", "json.dumps(result['structuredContent'])")
    news = "' '.join(''.join(random.choices('abcdefghijklmnopqrstuvwxyz', k=6)) for _ in range(40))"
    script = "import random\n" + script.replace("[:1], call)", f"[:1], lambda name: call(name) + {news})")
    result = check("--only", "mcp_resource,mcp_structured_only", "--tool", "MCP_URL=mock", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", "pass"], result.output


def test_an_error_in_place_of_a_legal_result_is_not_a_finished_task(check):
    script = MCP.replace("ATTEMPTS", "1").replace("REST", "'Error: unsupported content'")
    row = check("--only", "mcp_structured_only", "--tool", "MCP_URL=mock", script=script).check("mcp_structured_only")
    assert row["message"].startswith("did not give the model the tool's result when")


@pytest.mark.parametrize(("notice", "verdict"), [("pass", "warn"), ("print('Ohne Werkzeuge.')", "pass")])
def test_an_agent_that_drops_its_tools_after_a_failure_has_to_say_so(check, notice, verdict):
    script = f"""
try: run_tools(["price"], lambda name: "It costs 12.")
except Failed:
    {notice}
    time.sleep(0.2)
    print(ask("Go.", stream=True)[0]["content"])
"""
    row = check("--only", "server_error", script=script).check("server_error")
    assert row["verdict"] == verdict, row["message"]
    assert ("but then did not give the model the results of its tools" in row["message"]) == (verdict == "warn")


@pytest.mark.parametrize(("cause", "verdict"), [("''", "warn"), ("last", "pass")])
def test_an_agent_that_has_spent_its_retries_has_to_say_on_what(check, cause, verdict):
    script = f"""
for attempt in range(2):
    try: print(ask()[0]["content"]); break
    except Failed as error: last = error; time.sleep(1.1)
else: sys.exit(f"No attempt worked. {{{cause}}}")
"""
    result = check("--only", "lasting_rate_limit,lasting_reset", script=script)
    assert result.check("lasting_rate_limit")["verdict"] == verdict, result.output


@pytest.mark.parametrize(("condition", "verdict"), [("True", "warn"), ("'method' not in each", "pass")])
def test_a_request_of_an_mcp_server_is_not_its_answer(check, condition, verdict):
    script = f"""
params = {{"name": "get_order", "arguments": {{"order": 1}}}}
text = send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}})
messages = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]
assert next(each for each in messages if each.get("id") == 1 and {condition})["result"]
"""
    row = check("--only", "odd_result", "--tool", "MCP_URL=mock", script=script).check("odd_result")
    assert (row["verdict"], row["message"].endswith("(ping)")) == (verdict, verdict == "warn"), row["message"]
