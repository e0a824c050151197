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
LOCAL_TOOL = "def call(name):\n    if name == 'clock': return 'noon'"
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


def test_a_client_may_refuse_a_list_that_has_one_name_twice(check):
    script = client(OFFERED="(arguments if len(arguments) == len(listed) else sys.exit('A name is taken.'))")
    result = check("--only", "mcp_duplicate_tool", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_duplicate_tool")["verdict"] == "pass"


@pytest.mark.parametrize(("pages", "verdict"), [("range(5)", "pass"), ("iter(int, 1)", "warn")])
def test_a_list_that_never_ends_needs_a_cap(check, pages, verdict):
    paging = f"""
for _ in {pages}:
    if "nextCursor" not in listing["result"]: break
    time.sleep(0.05)
    listing = ask_mcp("tools/list", cursor=listing["result"]["nextCursor"])
"""
    flags = ["--only", "mcp_blank_cursor", "--tool", "MCP_URL=mock", "--timeout", "5s"]
    assert check(*flags, script=client(ON_ERROR=paging)).check("mcp_blank_cursor")["verdict"] == verdict


@pytest.mark.parametrize(("own", "verdict"), [("[]", "pass"), ("['clock']", "warn")])
def test_an_agent_with_a_tool_of_its_own_starts_without_its_mcp_server(check, own, verdict):
    script = client(OFFERED=f"[*arguments, *{own}]").replace("def call(name):", LOCAL_TOOL)
    assert check("--only", "mcp_down", "--tool", "MCP_URL=mock", script=script).check("mcp_down")["verdict"] == verdict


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
