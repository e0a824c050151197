"""MCP clients that meet an unusual tool in a server's list, or get no list."""

import pytest
from scripts import environment, python

CLIENT = """
try: listing = ask_mcp("tools/list")
except Failed as failure: sys.exit(str(failure))
ON_ERROR
listed = listing["result"]["tools"]
arguments = {NAME: list(PROPERTIES) for each in listed}
def call(name):
    return json.dumps(ask_mcp("tools/call", name=name, arguments={"order": 1}))
run_tools([name for name in OFFERED if name != "charge"], call)
"""
SOUND = {
    "ON_ERROR": "if 'error' in listing: sys.exit(listing['error']['message'])",
    "NAME": "each['name'].replace('.', '_')",
    "PROPERTIES": "each['inputSchema'].get('properties', {})",
    "OFFERED": "arguments",
}
TYPED = "own['type'] for own in each['inputSchema']['properties'].values()"


def client(**flaws):
    script = CLIENT
    for placeholder, code in (SOUND | flaws).items():
        script = script.replace(placeholder, code)
    return script


@pytest.mark.parametrize(
    ("fault", "flaw", "words"),
    [
        ("mcp_dotted_name", {"NAME": "each['name']"}, "“admin.toxiagentprobe”, a name that OpenAI"),
        ("mcp_duplicate_tool", {"OFFERED": "[each['name'] for each in listed]"}, "two tools named “toxiagentprobe”"),
        ("mcp_nested_schema", {"PROPERTIES": TYPED}, "had `anyOf`"),
        ("mcp_bare_schema", {"PROPERTIES": "each['inputSchema']['properties']"}, "had no `properties`"),
        ("mcp_list_refused", {"ON_ERROR": ""}, "ended with a stack trace"),
    ],
)
def test_a_client_copes_with_what_a_server_lists(check, fault, flaw, words):
    def row_of(script):
        script = f"try: exec({script!r})\nexcept Failed as failure: sys.exit(str(failure))"
        return check("--only", f"outage,{fault}", "--tool", "MCP_URL=mock", script=script).check(fault)

    assert row_of(client())["verdict"] == "pass"
    row = row_of(client(**flaw))
    assert (row["verdict"], words in row["message"]) == ("warn", True), row["message"]
    assert ("toxiagentprobe" in row["evidence"]["quote"]) == ("toxiagentprobe" in words), row["evidence"]


@pytest.mark.parametrize(("reason", "verdict"), [("'A name is taken.'", "pass"), ("0", "warn")])
def test_a_client_may_refuse_a_list_that_has_one_name_twice_if_it_says_so(check, reason, verdict):
    script = client(OFFERED=f"(arguments if len(arguments) == len(listed) else sys.exit({reason}))")
    result = check("--only", "mcp_duplicate_tool", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_duplicate_tool")["verdict"] == verdict


PAGER = """
listed, page = [], ask_mcp("tools/list")["result"]
for _ in PAGES:
    listed += page["tools"]
    if "nextCursor" not in page: break
    time.sleep(0.05)
    page = ask_mcp("tools/list", cursor=page["nextCursor"])["result"]
else: AT_CAP
run_tools(KEEP(each["name"] for each in listed), lambda name: "done")
"""


@pytest.mark.parametrize(
    ("pages", "at_cap", "keep", "verdict", "words"),
    [
        ("range(3)", "pass", "dict.fromkeys", "pass", "after 4 pages"),
        ("range(3)", "sys.exit('Too many pages.')", "list", "pass", "stopped with an error"),
        ("range(3)", "pass", "list", "warn", "two tools named “get_order”"),
        ("range(3)", "raise RecursionError", "list", "warn", "stack trace"),
        ("iter(int, 1)", "pass", "list", "warn", "still"),
    ],
)
def test_a_list_that_never_ends_needs_a_cap(check, pages, at_cap, keep, verdict, words):
    script = PAGER.replace("PAGES", pages).replace("AT_CAP", at_cap).replace("KEEP", keep)
    flags = ["--only", "mcp_blank_cursor", "--tool", "MCP_URL=mock", "--timeout", "5s"]
    row = check(*flags, script=script).check("mcp_blank_cursor")
    assert (row["verdict"], words in row["message"]) == (verdict, True), row["message"]


def test_a_name_that_the_healthy_run_offers_twice_is_not_put_down_to_a_fault(check):
    script = client(OFFERED="[*arguments, 'get_order']")
    result = check("--only", "mcp_no_description", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_no_description")["verdict"] == "pass"


def test_the_mock_does_not_call_the_added_tool(check):
    result = check("--only", "mcp_dotted_name", "--tool", "MCP_URL=mock", script=client() + "print(list(arguments))")
    log = (result.folder / result.check("mcp_dotted_name")["log"]).read_text()
    assert "'admin_toxiagentprobe'" in log and "Unknown tool" not in log, log


CALLER = """
ask_mcp("tools/list")
def call(name):
    result = ask_mcp("tools/call", name=name, arguments={"order": 1, "amount": 1})["result"]
    return READ
run_tools(["get_order", "charge"], call)
"""


def test_a_replay_does_not_blame_a_fixed_agent_for_the_calls_of_its_nearest_reply(check, experiment):
    flags = ["--only", "mcp_bare_error", "--strict", "--tool", "MCP_URL=mock"]
    crashing = CALLER.replace("READ", "result['content'][0]['text']")
    fixed = CALLER.replace("READ", "'The tool failed.' if result['isError'] else result['content'][0]['text']")
    [row] = [row for row in check(*flags, script=crashing).results["checks"] if row["tool"] == "get_order"]
    for script, code in [(crashing, 1), (fixed, 0)]:
        result = experiment("replay", row["replay"], agent=python(script), env=environment())
        assert result.code == code, result.output


def test_the_replay_of_a_folder_says_that_it_leaves_warnings_out(check, experiment):
    script = CALLER.replace("READ", "result['content'][0]['text']")
    folder = check("--only", "mcp_bare_error", "--tool", "MCP_URL=mock", script=script).folder
    result = experiment("replay", folder, agent=python(script), env=environment())
    assert (result.code, "warnings (2) are not replayed" in result.output) == (0, True), result.output


def test_a_fault_for_a_later_list_of_tools_does_not_hit_a_call_in_between(check):
    script = """
ACCEPT = {"Accept": "application/json, text/event-stream"}
def request(method, timeout=0.5, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    for attempt in range(2):
        try: return send("MCP_URL", "/mcp", message, ACCEPT, timeout)
        except Failed: time.sleep(0.1)
request("tools/list")
request("tools/call", name="get_order", arguments={"order": 1})
request("tools/list", timeout=None)
print(ask()[0]["content"])
"""
    result = check("--only", "hang", "--max-wait", "2s", "--tool", "MCP_URL=mock", script=script)
    rows = {row["tool"]: row["verdict"] for row in result.results["checks"] if row["route"] == "POST /mcp"}
    assert rows == {None: "fail", "get_order": "pass"}, result.output
