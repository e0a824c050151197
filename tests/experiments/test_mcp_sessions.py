"""An agent that makes each call in an MCP session of its own, with the official SDK."""

import sys

import pytest
from scripts import PRELUDE, environment

AGENT = """
import asyncio
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
async def charge():
    async with streamable_http_client(os.environ["MCP_URL"] + "/mcp") as streams:
        async with ClientSession(streams[0], streams[1], read_timeout_seconds=2) as session:
            await session.initialize()
            await session.list_tools()
            return (await session.call_tool("charge", {"amount": 3})).content[0].text
def call(name):
    for attempt in range(ATTEMPTS):
        try: return asyncio.run(charge())
        except Exception: time.sleep(0.2)
    return "Error: the charge may or may not have been made."
run_tools(["charge"], call)
"""
CALLED_AGAIN = "the model called again, and nothing stopped the second write"
HELD = ", and the first would have landed late if its MCP session had still been open"


@pytest.mark.parametrize(
    ("fault", "attempts", "message"),
    [
        ("late_commit", 2, "sent twice with no Idempotency-Key" + HELD),
        ("late_commit", 1, CALLED_AGAIN + HELD),
        ("lost_reply", 1, CALLED_AGAIN),
    ],
)
def test_a_write_that_comes_again_in_a_new_session_is_laid_to_its_sender(experiment, fault, attempts, message):
    agent = [sys.executable, "-c", PRELUDE + AGENT.replace("ATTEMPTS", str(attempts))]
    result = experiment("check", "--only", fault, "--tool", "MCP_URL=mock", agent=agent, env=environment())
    row = result.check(fault)
    assert (row["verdict"], row["message"]) == ("warn", message)


def test_a_write_that_the_healthy_agent_also_makes_twice_is_no_copy(experiment):
    script = AGENT.replace("ATTEMPTS", "1").replace('run_tools(["charge"], call)', "print(call(1), call(2))")
    agent = [sys.executable, "-c", PRELUDE + script]
    result = experiment("check", "--only", "late_commit", "--tool", "MCP_URL=mock", agent=agent, env=environment())
    assert result.check("late_commit")["verdict"] == "pass", result.output
