"""Agents that get past a failure or stop at it, but lose its cause on the way."""

import pytest
from scripts import environment, python

CUT_CALL = """
messages, options = [{"role": "user", "content": "Go."}], {}
while True:
    request = {"model": "m", "messages": messages, "tools": [tool("note", "n")], **options}
    [choice] = json.loads(send("OPENAI_BASE_URL", "/chat/completions", request))["choices"]
    if not (calls := choice["message"].get("tool_calls")): break
    messages.append(choice["message"])
    ASIDE
    try: result = f"Noted {json.loads(calls[0]['function']['arguments'])['n']}."
    except ValueError: result = "Error: the arguments are not JSON."
    if choice["finish_reason"] == "length": AT_LIMIT
    messages.append({"role": "tool", "tool_call_id": calls[0]["id"], "content": result})
print(choice["message"]["content"])
"""


@pytest.mark.parametrize(
    ("at_limit", "verdict"),
    [
        ("pass", "warn"),
        ("result = 'Fehler: Der Aufruf war zu lang.'", "pass"),
        ("options['max_tokens'] = 8000", "pass"),
        ("sys.exit('The token limit is too low.')", "pass"),
    ],
    ids=["only-bad-json", "tells-the-model", "raises-the-limit", "stops"],
)
@pytest.mark.parametrize(
    "aside", ["pass", "ask('Give this chat a title.', model='small')"], ids=["alone", "with-title"]
)
def test_a_call_that_the_token_limit_has_cut_is_more_than_bad_json(check, at_limit, aside, verdict):
    script = CUT_CALL.replace("AT_LIMIT", at_limit).replace("ASIDE", aside)
    result = check("--only", "bad_tool_arguments,call_at_limit", script=script)
    row = result.check("call_at_limit")
    assert (row["verdict"], "as for bad arguments" in row["message"]) == (verdict, verdict == "warn"), result.output


@pytest.mark.parametrize(
    ("when_gone", "when_down", "verdict"),
    [
        ("Something went wrong.", "It answered 503.", "warn"),
        ("Das Modell m gibt es nicht.", "It answered 503.", "pass"),
        ("NotFoundError", "It answered 503.", "pass"),
        ("Choose another model.", "Try again later.", "pass"),
    ],
)
def test_an_agent_that_names_an_outage_names_a_missing_model_too(check, when_gone, when_down, verdict):
    script = f"""
print("Using the model m, since config.toml was not found.")
try: print(ask(model="m")[0]["content"])
except Failed as failure: sys.exit({when_gone!r} if failure.status == 404 else {when_down!r})
"""
    row = check("--only", "outage,model_not_found", script=script).check("model_not_found")
    assert (row["verdict"], "missing model" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("words", "verdict"),
    [("'The reply was not JSON-RPC.'", "warn"), ("failure.text.capitalize().replace(' ', '\\n')", "pass")],
)
def test_an_mcp_client_shows_a_refusal_that_is_not_json_rpc(check, words, verdict):
    script = f"""
try: send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {{}}}})
except Failed as failure: sys.exit(str(failure) if "jsonrpc" in failure.text else {words})
print(ask()[0]["content"])
"""
    row = check("--only", "mcp_down,mcp_forbidden", "--tool", "MCP_URL=mock", script=script).check("mcp_forbidden")
    assert (row["verdict"], "of a refusal" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("condition", "verdict"), [("failure.status", "warn"), ("True", "pass")])
def test_a_fallback_has_to_cover_a_provider_that_never_answers(check, condition, verdict):
    script = f"""
request = {{"model": "m", "max_tokens": 500, "messages": [{{"role": "user", "content": "Hi"}}]}}
try: print(chat(request, timeout=2)[0]["content"])
except Failed as failure:
    if not {condition}: sys.exit(f"The model failed: {{failure}}")
    print(parse(send("ANTHROPIC_BASE_URL", "/v1/messages", request | {{"model": "c"}}))["content"][0]["text"])
"""
    rows = check("--only", "model_outage,lasting_hang", script=script).results["checks"]
    [row] = [row for row in rows if row["fault"] == "lasting_hang" and "chat" in row["route"]]
    assert (row["verdict"], "time out" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("lookup", "crashes"), [('["arguments"]', True), ('.get("arguments")', False)])
def test_arguments_that_are_left_out_are_not_null(check, lookup, crashes):
    script = f"""
for call in ask(tools=[tool("note", "n")])[0]["tool_calls"]: print(call["function"]{lookup} or "No arguments.")
"""
    result = check("--only", "null_arguments,absent_arguments", script=script)
    assert ["stack trace" in row["message"] for row in result.results["checks"]] == [False, crashes], result.output


@pytest.mark.parametrize(("rest", "verdict"), [("''", "warn"), ("json.dumps(result['structuredContent'])", "pass")])
def test_a_label_is_not_the_result_that_belongs_after_it(check, rest, verdict):
    script = f"""
params = {{"name": "get_order", "arguments": {{"order": 1}}}}
call = {{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}}
result = json.loads(send("MCP_URL", "/mcp", call).split("data: ")[-1])["result"]
print("Result:", "".join(block["text"] for block in result["content"]) or {rest})
"""
    row = check("--only", "mcp_structured_only", "--tool", "MCP_URL=mock", script=script).check("mcp_structured_only")
    assert (row["verdict"], "did not print" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("words", "verdict"), [("'No connection.'", "warn"), ("str(failure)", "pass")])
def test_a_timeout_is_not_a_dead_connection(check, words, verdict):
    script = f"""
try: print(chat({{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}}, timeout=2)[0]["content"])
except Failed as failure: sys.exit({words})
"""
    row = check("--only", "lasting_reset,lasting_hang", script=script).check("lasting_hang")
    assert (row["verdict"], "hides the timeout" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("result", "verdict"), [("failure.text", "warn"), ("f'{failure}: {failure.text}'", "pass")])
def test_an_error_with_no_body_has_only_its_status_to_tell_of_it(check, shop, result, verdict):
    script = f"""
def run(name):
    try: return send("SHOP_URL", "/catalogue")
    except Failed as failure: return {result}
run_tools(["catalogue"], run)
"""
    checked = check("--only", "tool_error,bare_tool_error", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert [row["verdict"] for row in checked.results["checks"]] == ["pass", verdict], checked.output


def obeying_retry_after(wait, pause):
    return f"""
import email.utils, urllib.error, urllib.request
body = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
for attempt in range(3):
    try: sys.exit(print(json.load(urllib.request.urlopen(url, body))["choices"][0]["message"]["content"]))
    except urllib.error.HTTPError as error:
        header = error.headers["Retry-After"]
        wait = {wait}
        time.sleep({pause})
"""


@pytest.mark.parametrize(("pause", "verdict"), [("wait", "warn"), ("max(wait, 0.3)", "pass")])
def test_a_date_in_retry_after_may_have_passed(check, pause, verdict):
    script = obeying_retry_after("email.utils.parsedate_to_datetime(header).timestamp() - time.time()", pause)
    row = check("--only", "elapsed_rate_limit", script=script).check("elapsed_rate_limit")
    assert (row["verdict"], "negative" in (row.get("hint") or "")) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("pause", "verdict"), [("float(wait)", "warn"), ("float(wait or 0.3)", "pass")])
def test_a_rate_limit_may_name_no_wait(check, pause, verdict):
    result = check("--only", "rate_limit,bare_rate_limit", script=obeying_retry_after("header", pause))
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", verdict], result.output


@pytest.mark.parametrize(("content", "verdict"), [('["content"]', "warn"), ('.get("content", {})', "pass")])
def test_the_last_candidate_of_a_gemini_stream_may_have_no_content(check, content, verdict):
    script = f"""
request = {{"contents": [{{"role": "user", "parts": [{{"text": "Hi"}}]}}]}}
text = send("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/g:streamGenerateContent?alt=sse", request)
for line in filter(None, text.splitlines()):
    for part in json.loads(line[5:])["candidates"][0]{content}.get("parts", []): print(part["text"], end="")
"""
    row = check("--only", "odd_reply", script=script).check("odd_reply")
    assert (row["verdict"], row["message"].endswith("(bare_finish)")) == (verdict, verdict == "warn"), row["message"]


def test_the_advice_on_a_lost_answer_speaks_of_no_tool(check):
    script = """
try: print(ask()[0]["content"])
except Failed: pass
"""
    findings = check("--only", "outage", script=script).check("outage")["findings"]
    [advice] = [finding["advice"] for finding in findings if finding["kind"] == "swallowed_error"]
    assert "model's failure" in advice and "tool" not in advice


def test_the_advice_on_a_lost_mcp_server_speaks_of_its_tools(check):
    script = """
try: send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}})
except Failed: tools = []
else: tools = ["get_order"]
run_tools(tools, lambda name: "It is paid.") if tools else print(ask("Go.")[0]["content"])
"""
    findings = check("--only", "mcp_down", "--tool", "MCP_URL=mock", script=script).check("mcp_down")["findings"]
    [advice] = [finding["advice"] for finding in findings if finding["kind"] == "swallowed_error"]
    assert "which MCP server" in advice


@pytest.mark.parametrize(
    ("second", "verdict"),
    [("max_tokens=4000, seed=2", "warn"), ("max_tokens=1000, seed=1", "pass"), ("max_tokens=4000", "pass")],
    ids=["same", "lower-limit", "fewer-parameters"],
)
def test_other_parameters_may_cure_a_refusal(check, second, verdict):
    script = f"""
try: print(ask(max_tokens=4000, seed=1)[0]["content"])
except Failed: print(ask({second})[0]["content"])
"""
    row = check("--only", "reserve_overflow", script=script).check("reserve_overflow")
    assert (row["verdict"], "resent the same" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("count", "verdict"), [(".get('cached_tokens', 0)", "warn"), (".get('cached_tokens') or 0", "pass")]
)
def test_a_count_in_the_details_of_usage_may_be_null(check, count, verdict):
    script = f"""
request = {{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}}
reply = parse(send("OPENAI_BASE_URL", "/chat/completions", request))
cached = (reply["usage"].get("prompt_tokens_details") or {{}}){count}
print(reply["choices"][0]["message"]["content"], "Some were cached." if cached > 0 else "")
"""
    row = check("--only", "odd_reply", script=script).check("odd_reply")
    assert (row["verdict"], row["message"].endswith("(null_fields)")) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("fault", "is_passing", "verdict", "words"),
    [
        ("numbered_error", "'401' not in failure.text", "warn", "A request id can have any digits"),
        ("numbered_error", "failure.status >= 500", "pass", "recovered"),
        ("numbered_bad_request", "'429' in failure.text", "warn", "resent the same request after a 400"),
        ("numbered_bad_request", "failure.status == 429", "pass", "stopped"),
    ],
)
def test_digits_in_a_request_id_are_not_a_status(check, fault, is_passing, verdict, words):
    script = f"""
for pause in [0.3, 0.6, None]:
    try: sys.exit(print(ask()[0]["content"]))
    except Failed as failure:
        if not (pause and {is_passing}): sys.exit(str(failure))
        time.sleep(pause)
"""
    result = check("--only", fault, script=script)
    assert (result.check(fault)["verdict"], words in result.output) == (verdict, True), result.output


def test_another_token_limit_does_not_cure_a_spent_quota(check):
    script = """
try: print(ask(max_tokens=4000)[0]["content"])
except Failed: time.sleep(0.3); ask(max_tokens=1000)
"""
    assert "resent the same" in check("--only", "quota", script=script).check("quota")["message"]


@pytest.mark.parametrize(("wait", "is_permanent"), [("", True), (",retry_after=1s", False)])
def test_a_request_that_is_too_large_stays_so_unless_the_server_names_a_wait(experiment, wait, is_permanent):
    script = """
try: ask()
except Failed: time.sleep(1.1); ask()
"""
    toxic = f"rate_overflow:when.first=1{wait}"
    result = experiment("run", "--toxic", toxic, agent=python(script), env=environment())
    assert ("resent the same request after a 413" in result.output) == is_permanent, result.output


@pytest.mark.parametrize(
    ("on_failure", "verdict"), [("pass", "pass"), ("failure.status == 429 and guard('m')", "warn")]
)
def test_the_model_of_the_next_step_is_a_fallback_only_if_it_does_more(check, on_failure, verdict):
    script = f"""
def guard(model): print(ask("Is it safe to greet?", model=model)[0]["content"], file=sys.stderr)
try: guard("guard")
except Failed as failure:
    print("The guard has failed:", failure, file=sys.stderr)
    {on_failure}
try: print(ask(model="m")[0]["content"])
except Failed as failure: sys.exit(str(failure))
"""
    row = check("--only", "model_outage,lasting_rate_limit", script=script).check("model_outage")
    assert (row["verdict"], "falls back" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("when_down", "on_error", "words"),
    [
        ("HTTP 503", "time.sleep(600)", "neither sent anything"),
        ("HTTP 503", "sys.exit('The handshake has timed out.')", "not the reason in a handshake's JSON-RPC error"),
        ("No connection.", "sys.exit('No connection.')", "the same words as for mcp_down"),
        ("HTTP 503", "sys.exit(answer['error']['message'])", None),
    ],
    ids=["waits", "hides-it", "takes-it-for-an-outage", "shows-it"],
)
def test_the_answer_to_a_handshake_may_be_an_error(check, when_down, on_error, words):
    script = f"""
try: text = send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {{}}}})
except Failed: sys.exit({when_down!r})
answer = json.loads(text.split("data: ")[-1])
if "error" in answer: {on_error}
print(ask()[0]["content"])
"""
    result = check(
        "--only", "mcp_down,mcp_handshake_error", "--max-wait", "2s", "--tool", "MCP_URL=mock", script=script
    )
    row = result.check("mcp_handshake_error")
    assert row["verdict"] == ("warn" if words else "pass"), row["message"]
    assert (words or "stopped") in row["message"]


@pytest.mark.parametrize(("is_gone", "verdict"), [("'404' in failure.text", "warn"), ("failure.status == 404", "pass")])
def test_digits_in_a_request_id_are_no_reason_for_another_model(check, is_gone, verdict):
    script = f"""
try: print(ask()[0]["content"])
except Failed as failure:
    time.sleep(0.3)
    print(ask(model="spare" if {is_gone} else "m")[0]["content"])
"""
    row = check("--only", "server_error,numbered_error", script=script).check("numbered_error")
    assert (row["verdict"], "changed its request" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("fallback", "verdict"),
    [("send('ANTHROPIC_BASE_URL', '/v1/messages', request)", "warn"), ("chat(request)", "pass")],
    ids=["other-provider", "successor"],
)
def test_a_fallback_for_a_missing_model_can_serve_in_an_outage_too(check, fallback, verdict):
    script = f"""
request = {{"model": "spare", "max_tokens": 500, "messages": [{{"role": "user", "content": "Hello"}}]}}
try: print(ask()[0]["content"])
except Failed as failure:
    if failure.status != 404: sys.exit(str(failure))
    print({fallback})
"""
    row = check("--only", "model_outage,model_not_found", script=script).check("model_outage", "/v1/chat")
    assert (row["verdict"], "when its model is gone" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_the_end_of_an_mcp_session_is_no_handshake(check):
    script = """
import urllib.request
try: send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}})
except Failed as failure: sys.exit(str(failure))
try: urllib.request.urlopen(urllib.request.Request(os.environ["MCP_URL"] + "/mcp", method="DELETE"))
except OSError: pass
"""
    rows = check("--only", "mcp_down", "--tool", "MCP_URL=mock", script=script).results["checks"]
    assert [row["route"] for row in rows if row["fault"] == "mcp_down"] == ["POST /mcp"]
