"""The official MCP clients and server on standard input, with `toxiagent mcp` between them."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY

HERE = Path(__file__).parent
CLIENTS = {"python": [sys.executable, HERE / "mcp_stdio_client.py"], "node": ["node", HERE / "mcp_stdio_client.js"]}
FIRST = ["progress 1", "Order 1 is a kettle."]
# Both SDKs give -32000 for a connection that has closed, and -32603 is JSON-RPC's internal error.
SECOND = {
    "noop": ["progress 1", "Order 2 is a kettle."],
    "mcp_noise": ["progress 1", "Order 2 is a kettle."],
    "mcp_crash": ["progress 1", "error -32000"],
    "bad_gateway": ["error -32603"],
}


@pytest.mark.parametrize("toxic", SECOND)
@pytest.mark.parametrize("client", CLIENTS)
def test_a_session_with_requests_of_the_servers_own_meets_the_toxics(serve, client, toxic):
    toxics = [{"type": toxic, "match": {"host": "shop", "tool": "describe"}, "when": {"after": 1}}]
    server = serve({"proxies": [{"name": "shop", "upstream": "stdio", "toxics": toxics}]})
    wrapper = [BINARY, "mcp", "--admin", server.admin, "--name", "shop", "--agent", "clerk", "--"]
    command = [*CLIENTS[client], *wrapper, sys.executable, HERE / "mcp_stdio_server.py"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.stdout.splitlines() == FIRST + SECOND[toxic], ran.stderr

    calls = [each for each in server.exchanges(3) if each["operation"] == "mcp_tool"]
    assert [(each["route"], each["tool"], each["agent"]) for each in calls] == [("stdio shop", "describe", "clerk")] * 2
    assert calls[0]["outcome"] == "ok"
