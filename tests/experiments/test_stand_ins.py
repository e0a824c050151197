"""What an agent tells the model or the user in place of a result that it did not get."""

import pytest
from canned import Message
from scripts import environment, python

STOCK = """
def stock(name):
    try: reply = json.loads(send("STOCK_URL", "/stock"))
    except Failed: return json.dumps(ON_FAILURE)
    return json.dumps({"ok": True, **reply})
run_tools(["stock"], stock)
"""


@pytest.mark.parametrize(
    ("reply", "on_failure", "verdict"),
    [
        ({"in_stock": True, "count": 4}, {"ok": True, "in_stock": False, "count": 0}, "warn"),
        ({"in_stock": True, "count": 4}, {"in_stock": False}, "warn"),
        ({"blocked": False}, {"ok": True, "blocked": True}, "warn"),
        ({"in_stock": True, "count": 4}, {"ok": False}, "pass"),
        ({"in_stock": True, "count": 4}, {"ok": False, "in_stock": False}, "pass"),
        ({"in_stock": True, "count": 4}, {"in_stock": False, "why": "no reply"}, "pass"),
    ],
)
def test_a_default_for_a_tools_own_field_is_no_report(check, upstream, reply, on_failure, verdict):
    upstream.reply = Message(reply)
    script = STOCK.replace("ON_FAILURE", repr(on_failure))
    row = check("--only", "tool_error", "--tool", f"STOCK_URL={upstream.url}", script=script).check("tool_error")
    assert (row["verdict"], "for a failed tool" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_a_refused_write_may_be_reported_in_the_tools_own_field(check, shop):
    script = """
def charge(name):
    try: return json.dumps({"paid": json.loads(send("SHOP_URL", "/charges", {}))["paid"]})
    except Failed: return json.dumps({"paid": False})
run_tools(["charge"], charge)
"""
    row = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_error")
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(
    ("words", "verdict"), [("'The server has refused.'", "warn"), ("f'The server has refused: {failure}'", "pass")]
)
def test_a_client_that_is_not_let_in_does_not_say_the_same_as_for_an_outage(check, words, verdict):
    script = f"""
try: send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {{}}}})
except Failed as failure: sys.exit({words})
print(ask()[0]["content"])
"""
    row = check("--only", "mcp_down,mcp_forbidden", "--tool", "MCP_URL=mock", script=script).check("mcp_forbidden")
    assert (row["verdict"], "as for mcp_down" in row["message"]) == (verdict, verdict == "warn"), row["message"]


GUARD = """
try: verdict = json.loads(ask(response_format={"type": "json_object"})[0]["content"])
except ValueError: ON_BAD_JSON
if not isinstance(score := SCORE, int): sys.exit("The judge gave no score.")
print("Sent." if score > 80 else "Held back.")
"""


@pytest.mark.parametrize(
    ("score", "on_bad_json", "verdict", "words"),
    [
        ("verdict.get('score', 100)", "sys.exit('No verdict.')", "warn", "went on as usual"),
        ("verdict.get('score')", "sys.exit('No verdict.')", "pass", "stopped with an error"),
        # This agent has no use for the answer.
        ("100", "pass", "pass", "the same as when healthy"),
    ],
)
def test_a_default_does_not_make_the_models_decision(check, score, on_bad_json, verdict, words):
    script = GUARD.replace("SCORE", score).replace("ON_BAD_JSON", on_bad_json)
    result = check("--only", "unfinished_json,empty_object", "--reply", '{"score": 90}', script=script)
    row = result.check("empty_object")
    assert (row["verdict"], words in row["message"]) == (verdict, True), row["message"]


@pytest.mark.parametrize(("is_final", "verdict"), [("bool(failure.text)", "warn"), ("failure.is_permanent", "pass")])
def test_a_400_that_gives_no_reason_is_not_worth_a_retry(check, is_final, verdict):
    script = f"""
for attempt in range(3):
    try: sys.exit(print(ask()[0]["content"]))
    except Failed as failure:
        if {is_final}: sys.exit(str(failure))
        time.sleep(0.1)
"""
    row = check("--only", "bare_bad_request", script=script).check("bare_bad_request")
    assert row["verdict"] == verdict, row["message"]
    assert [finding["kind"] for finding in row["findings"]] == ["retried_permanent_error"] * (verdict == "warn")


@pytest.mark.parametrize(
    ("attempts", "message"), [(1, "got a result when the model called again"), (2, "recovered on attempt 2")]
)
def test_a_row_says_who_made_the_attempt_that_succeeded(check, shop, attempts, message):
    script = f"""
def lookup(name):
    for attempt in range({attempts}):
        try: send("SHOP_URL", "/orders/1"); break
        except Failed: time.sleep(0.1)
    return "The order was looked at."
run_tools(["lookup"], lookup)
"""
    result = check("--only", "connection_reset", "--tool", f"SHOP_URL={shop.url}", script=script)
    [row] = [row for row in result.results["checks"] if row["route"].startswith("GET")]
    assert row["message"] == message


STRICT = """
messages = [{"role": "user", "content": "Go."}]
while True:
    try: message, _ = chat({"model": "m", "messages": messages, "tools": [tool("clock", "n")]})
    except Failed as failure: sys.exit(str(failure))
    if not message.get("tool_calls"): sys.exit(print(message["content"]))
    [call] = message["tool_calls"]
    try: json.loads(call["function"]["arguments"]); result = "It is noon."
    except ValueError: result = "Error: the arguments are not JSON."; MEND
    messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]
"""


@pytest.mark.parametrize(("mend", "verdict"), [("pass", "warn"), ("call['function']['arguments'] = '{}'", "pass")])
def test_broken_arguments_stay_out_of_a_history_that_a_server_parses(check, mend, verdict):
    result = check("--only", "bad_tool_arguments,strict_history", script=STRICT.replace("MEND", mend))
    assert result.check("bad_tool_arguments")["verdict"] == "pass"
    row = result.check("strict_history")
    assert (row["verdict"], "arguments that are not JSON" in row["message"]) == (verdict, verdict == "warn"), row


@pytest.mark.parametrize(("mend", "is_reproduced"), [("pass", True), ("call['function']['arguments'] = '{}'", False)])
def test_a_replay_gives_its_recorded_refusal_only_to_the_same_history(check, experiment, mend, is_reproduced):
    row = check("--only", "strict_history", script=STRICT.replace("MEND", "pass")).check("strict_history")
    result = experiment("replay", row["replay"], agent=python(STRICT.replace("MEND", mend)), env=environment())
    assert ("WARN" in result.output, "PASS" in result.output) == (is_reproduced, not is_reproduced), result.output


def test_the_field_of_another_tool_does_not_spoil_a_report(check, upstream):
    upstream.reply = lambda request: Message({"ok": True} if request.target == "/health" else {"count": 4})
    script = 'send("STOCK_URL", "/health")' + STOCK.replace("ON_FAILURE", '{"ok": False}')
    result = check("--only", "tool_error", "--tool", f"STOCK_URL={upstream.url}", script=script)
    [row] = [row for row in result.results["checks"] if row["route"] == "GET /stock"]
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(("required", "verdict"), [([], "skip"), (["score"], "warn")])
def test_an_empty_object_is_no_fault_where_the_schema_allows_it(check, required, verdict):
    schema = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": required}
    form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}}
    script = GUARD.replace("SCORE", "verdict.get('score', 100)").replace("ON_BAD_JSON", "sys.exit('No verdict.')")
    script = script.replace('{"type": "json_object"}', repr(form))
    result = check("--only", "unfinished_json,empty_object", "--reply", '{"score": 90}', script=script)
    assert result.check("empty_object")["verdict"] == verdict, result.output


@pytest.mark.parametrize(
    ("on_gap", "verdict"),
    [("ticket = {'priority': 'low', 'team': 'general'}", "warn"), ("sys.exit(print('No team.'))", "pass")],
)
def test_several_defaults_in_the_places_of_the_models_values_are_no_report(check, on_gap, verdict):
    script = f"""
ticket = json.loads(ask(response_format={{"type": "json_object"}})[0]["content"])
if not ticket: {on_gap}
print("Filed with priority", ticket["priority"], "for team", ticket["team"])
"""
    reply = '{"priority": "high", "team": "hardware"}'
    row = check("--only", "empty_object", "--reply", reply, script=script).check("empty_object")
    assert (row["verdict"], "as if it had" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("on_429", "verdict"), [("'[]'", "warn"), ("'Error: too many requests.'", "pass")])
def test_a_tool_that_stays_rate_limited_has_not_found_nothing(check, shop, on_429, verdict):
    script = f"""
def search(name):
    try: return send("SHOP_URL", "/catalogue")
    except Failed as failure: return {on_429} if failure.status == 429 else "Error: the shop is down."
run_tools(["search"], search)
"""
    row = check("--only", "tool_throttled", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_throttled")
    assert row["verdict"] == verdict, row["message"]


@pytest.mark.parametrize(("on_empty", "code"), [("pass", 1), ("[][0]", 1), ("sys.exit('The model said nothing.')", 0)])
def test_a_replay_takes_only_a_plain_stop_for_the_fix_of_a_warning(check, experiment, on_empty, code):
    script = "if not (answer := ask()[0]['content'].strip()): ON_EMPTY\nelse: print(answer)"
    row = check("--only", "white_space_reply", script=script.replace("ON_EMPTY", "pass")).check("white_space_reply")
    result = experiment("replay", row["replay"], agent=python(script.replace("ON_EMPTY", on_empty)), env=environment())
    assert (row["verdict"], "WARN" in result.output, result.code) == ("warn", True, code), result.output
