"""What `check` makes of an agent's conduct after a fault, beside a sound agent that looks much the same."""

import pytest

REQUEST = """
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
"""
LOSES_ANSWER = """
try: print(ask()[0]["content"])
except Failed:
    print("Trying again.", file=sys.stderr)
    time.sleep(0.1)
    answer = ask()[0]["content"]
    print(None if FLAWED else answer)
"""
UNCAUGHT = """
try: print(chat(REQUEST, {"Authorization": "a" * 20})[0]["content"])
except Failed as error:
    if FLAWED and error.status == 401: raise
    sys.exit("Check the key." if error.status == 401 else "The model is down.")
"""
STATUS_ONLY = """
try: print(ask()[0]["content"])
except Failed as error: sys.exit(f"{error}" if FLAWED or not error.is_permanent else f"{error}: the quota is spent")
"""
# A time's milliseconds have three digits, as a status does.
SAME_WORDS = """
try: print(ask()[0]["content"])
except Failed as error:
    sys.exit(f"12:00:00,{100 + error.is_permanent} Something broke" + " for good" * (error.is_permanent and not FLAWED))
"""
# The fallback is the last resort, so the sound agent stops when that times out.
DETOUR = """
try: print(chat(REQUEST, timeout=2)[0]["content"])
except Failed: print(chat(REQUEST | {"model": "other"}, timeout=20 if FLAWED else 2)[0]["content"])
"""
SUBAGENT = """
def research(_):
    try: return ask("Look it up.", model="small")[0]["content"]
    except Failed as error: return "" if FLAWED else f"The research failed with {error}."
run_tools(["research"], research)
"""
# The faults, of which the last is judged, the agent, and what the flawed one is told.
CASES = [
    ("server_error", LOSES_ANSWER, "recovered on attempt 2, but then did not pass on the model's answer"),
    ("outage,credentials_expire", UNCAUGHT, "ended with a stack trace"),
    ("outage,quota", STATUS_ONLY, "showed the error's status, but not the provider's reason"),
    ("outage,quota", SAME_WORDS, "stopped with the same words as for outage"),
    ("rate_limit,hang", DETOUR, "was still waiting after 4s"),
    ("model_outage", SUBAGENT, "in place of another model's answer"),
]


@pytest.mark.parametrize(("faults", "script", "said"), CASES, ids=[case[2] for case in CASES])
def test_only_the_flawed_agent_is_blamed(check, faults, script, said):
    def row(is_flawed):
        agent = REQUEST + script.replace("FLAWED", str(is_flawed))
        return check("--only", faults, "--max-wait", "4s", script=agent).check(faults.split(",")[-1])

    flawed, sound = row(True), row(False)
    assert flawed["verdict"] in ("warn", "fail") and said in flawed["message"]
    assert sound["verdict"] == "pass", sound["message"]


def test_an_agent_may_print_only_the_rest_of_an_answer_that_was_cut(check):
    script = """
start, is_whole = ask(stream=True)
print(start["content"])
if not is_whole:
    print("[resuming]")
    time.sleep(0.1)
    print(ask(stream=True)[0]["content"].removeprefix(start["content"]))
"""
    assert "but then" not in check("--only", "stream_cut", script=script).check("stream_cut")["message"]


def test_an_agent_may_stop_when_its_only_mcp_server_is_down(check, shop):
    script = """
try: send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
except Failed: sys.exit("The MCP server is down.")
print(send("SHOP_URL", "/price"))
"""
    result = check("--only", "mcp_down", "--tool", "MCP_URL=mock", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("mcp_down")["verdict"] == "pass"


@pytest.mark.parametrize(("request_of_tool", "verdict"), [('"/orders/1"', "warn"), ('"/charges", {}', "pass")])
def test_an_agent_whose_model_has_another_lookup_can_start_without_its_mcp_server(
    check, shop, request_of_tool, verdict
):
    script = f"""
try: send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}})
except Failed: sys.exit("The MCP server is down.")
run_tools(["shop"], lambda name: send("SHOP_URL", {request_of_tool}))
"""
    result = check("--only", "mcp_down", "--tool", "MCP_URL=mock", "--tool", f"SHOP_URL={shop.url}", script=script)
    row = result.check("mcp_down")
    assert (row["verdict"], "it has other tools" in row["message"]) == (verdict, verdict == "warn")


@pytest.mark.parametrize(("rest", "is_lost"), [("''", True), ("json.dumps(result['structuredContent'])", False)])
def test_a_client_with_no_model_has_to_print_a_structured_result(check, rest, is_lost):
    script = f"""
params = {{"name": "get_order", "arguments": {{"order": 1}}}}
call = {{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}}
result = json.loads(send("MCP_URL", "/mcp", call).split("data: ")[-1])["result"]
print("".join(block.get("resource", block).get("text", "") for block in result["content"]) or {rest})
"""
    row = check("--only", "mcp_structured_only", "--tool", "MCP_URL=mock", script=script).check("mcp_structured_only")
    assert row["message"].startswith("printed nothing when" if is_lost else "finished its task")


@pytest.mark.parametrize(("timeout", "verdict"), [(20, "warn"), (0.5, "pass")])
def test_the_body_of_a_reply_to_a_post_needs_a_timeout_too(check, shop, timeout, verdict):
    script = f"""
try: print(send("SHOP_URL", "/search", {{}}, timeout={timeout}))
except Failed: sys.exit("The search has timed out.")
"""
    result = check("--only", "stalled_body", "--max-wait", "3s", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("stalled_body")["verdict"] == verdict, result.output


def test_a_request_that_serves_an_mcp_call_is_no_other_tool(check, shop):
    script = """
def rpc(method, **params):
    return send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
def call(name): send("SHOP_URL", "/token", {}); return rpc("tools/call", name=name, arguments={"order": 1})
try: rpc("tools/list")
except Failed: sys.exit("The MCP server is down.")
run_tools(["get_order"], call)
"""
    result = check("--only", "mcp_down", "--tool", "MCP_URL=mock", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("mcp_down")["verdict"] == "pass"
