"""MCP clients that meet an unusual tool in a server's list, or get no list."""

import pytest

CLIENT = """
def rpc(method, **params):
    text = send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    return json.loads(text[text.index("{"):])
try: listing = rpc("tools/list")
except Failed as failure: sys.exit(str(failure))
ON_ERROR
listed = listing["result"]["tools"]
arguments = {NAME: list(PROPERTIES) for each in listed}
def call(name):
    return json.dumps(rpc("tools/call", name=name, arguments={"order": 1}))
run_tools([name for name in arguments if name != "charge"], call)
"""
SOUND = {
    "ON_ERROR": "if 'error' in listing: sys.exit(listing['error']['message'])",
    "NAME": "each['name'].replace('.', '_')",
    "PROPERTIES": "each['inputSchema'].get('properties', {})",
}


def client(**flaws):
    script = CLIENT
    for placeholder, code in (SOUND | flaws).items():
        script = script.replace(placeholder, code)
    return script


@pytest.mark.parametrize(
    ("fault", "flaw", "words"),
    [
        ("mcp_dotted_name", {"NAME": "each['name']"}, "a name that OpenAI and Anthropic refuse"),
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


def test_the_mock_does_not_call_the_added_tool(check):
    result = check("--only", "mcp_dotted_name", "--tool", "MCP_URL=mock", script=client() + "print(list(arguments))")
    log = (result.folder / result.check("mcp_dotted_name")["log"]).read_text()
    assert "'admin_toxiagentprobe'" in log and "Unknown tool" not in log, log
