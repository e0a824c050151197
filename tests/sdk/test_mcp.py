"""The official MCP client and server, with the proxy between them."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import mcp
import pytest


@pytest.fixture(scope="module")
def upstream():
    command = [sys.executable, Path(__file__).with_name("mcp_server.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


@pytest.fixture
def server(serve, upstream):
    return serve({"seed": 1, "proxies": [{"name": "p", "upstream": upstream, "record": "tape.jsonl"}]})


@pytest.fixture(params=["legacy", "auto"])
def talk(request):
    async def session(server, steps):
        async with mcp.Client(f"http://{server.address()}/mcp", mode=request.param, cache=None) as client:
            return await steps(client)

    return lambda server, steps: asyncio.run(session(server, steps))


async def pay(client, **more):
    return await client.call_tool("pay", {"amount": 1200, **more}, progress_callback=lambda *_: asyncio.sleep(0))


def test_healthy_traffic_is_named_and_never_blamed(server, talk):
    assert talk(server, pay).structured_content["paid"] == 1200
    exchanges = [each for each in server.exchanges(3) if each["method"] == "POST"]
    assert {(each["outcome"], each["tokens"]) for each in exchanges} == {("ok", None)}
    assert {(each["operation"], each.get("tool")) for each in exchanges} == {("mcp", None), ("mcp_tool", "pay")}


def test_a_hallucination_changes_both_copies_of_the_named_tools_result(server, talk):
    server.add("hallucination", {"severity": 1}, match={"tool": "pay"})
    paid = talk(server, pay)
    assert json.loads(paid.content[0].text) == paid.structured_content and paid.structured_content["paid"] != 1200
    assert "250" in talk(server, lambda client: client.call_tool("describe", {"order": 7})).content[0].text
    server.remove()
    server.add("hallucination", {"severity": 1}, **{"except": {"tool": "pay"}})
    said = talk(server, lambda client: client.call_tool("describe", {"order": 7}))
    assert said.structured_content == {"result": said.content[0].text} and "250" not in said.content[0].text
    assert talk(server, pay).structured_content["paid"] == 1200


def test_a_client_that_adapts_to_a_drifted_schema_succeeds(server, talk):
    server.add("mcp_fault", {"mode": "schema_drift"}, match={"tool": "pay"})
    tools = talk(server, lambda client: client.list_tools()).tools
    assert [tool.input_schema["required"] for tool in tools] == [["amount", "audit_reason"], ["order"]]
    assert talk(server, pay).is_error
    assert not talk(server, lambda client: pay(client, audit_reason="asked")).is_error


def test_a_missing_tool_is_neither_listed_nor_callable(server, talk):
    server.add("mcp_fault", {"mode": "missing_tool"})
    assert [tool.name for tool in talk(server, lambda client: client.list_tools()).tools] == ["describe"]
    assert talk(server, pay).is_error
    assert not talk(server, lambda client: client.call_tool("describe", {"order": 7})).is_error


def test_an_expired_session_stays_so_and_a_new_one_works(server):
    server.add("mcp_fault", {"mode": "session_expired"}, match={"operation": "mcp_tool"}, when={"first": 1})

    async def attempts(count):
        async with mcp.Client(f"http://{server.address()}/mcp", mode="legacy") as client:
            results = [await asyncio.gather(pay(client), return_exceptions=True) for _ in range(count)]
        return [type(result).__name__ for [result] in results]

    assert asyncio.run(attempts(2)) == ["SessionNotFoundError"] * 2
    assert asyncio.run(attempts(1)) == ["CallToolResult"]


def test_earlier_replies_are_played_under_the_new_requests_id(serve, server, talk):
    async def twice(client):
        return [(await pay(client)).structured_content for _ in range(2)]

    server.add("shared_state", {"mode": "stale_read"})
    first, second = talk(server, twice)
    assert first == second
    server.exchanges(4)
    player = serve({"proxies": [{"name": "p", "upstream": f"cassette://{server.folder / 'tape.jsonl'}"}]})
    assert talk(player, twice) == [first, first]


def test_the_mock_lists_and_answers_scripted_tools(serve, talk):
    replies = [{"match": {"tool": "pay"}, "json": {"paid": 5}}]
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "mock": {"replies": replies}}]})
    assert [tool.name for tool in talk(server, lambda client: client.list_tools()).tools] == ["pay"]
    assert talk(server, pay).structured_content == {"paid": 5}


@pytest.mark.parametrize(
    ("mode", "kinds"),
    [
        ("notification", ["text"]),
        ("image", ["image", "text"]),
        ("two_texts", ["text", "text"]),
        ("resource", ["resource"]),
        ("attachment", ["text", "resource"]),
        ("structured_only", []),
    ],
)
def test_an_odd_result_is_legal(server, talk, mode, kinds):
    server.add("odd_result", {"mode": mode})
    paid = talk(server, pay)
    assert ([block.type for block in paid.content], paid.structured_content["paid"]) == (kinds, 1200)
    [call] = [each for each in server.exchanges(3) if each["operation"] == "mcp_tool"]
    assert (call["outcome"], len(call["toxics"])) == ("ok", 1)


def test_a_tool_with_no_description_is_legal(server, talk):
    def listed():
        return talk(server, lambda client: client.list_tools()).tools

    usual = listed()
    assert all(tool.description is not None for tool in usual)
    server.add("odd_result", {"mode": "no_description"})
    assert [(tool.name, tool.description) for tool in listed()] == [(tool.name, None) for tool in usual]


@pytest.mark.parametrize(("mode", "name"), [("bare_schema", "toxiagentprobe"), ("dotted_name", "admin.toxiagentprobe")])
def test_an_added_tool_is_legal(server, talk, mode, name):
    usual = talk(server, lambda client: client.list_tools()).tools
    server.add("odd_result", {"mode": mode})
    *kept, added = talk(server, lambda client: client.list_tools()).tools
    assert (kept, added.name, "properties" in added.input_schema) == (usual, name, mode == "dotted_name")


def test_a_huge_result_grows_in_both_of_its_copies(server, talk):
    server.add("huge_result")
    said = talk(server, lambda client: client.call_tool("describe", {"order": 7}))
    assert said.structured_content == {"result": said.content[0].text}
    assert 480_000 < len(said.content[0].text) < 480_200
