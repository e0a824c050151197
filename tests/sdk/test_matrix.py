"""Dialect × toxic mode × whole or streamed, through the official SDKs. matrix.yaml has what each cell must give."""

import asyncio
import dataclasses
import json
import re
import subprocess
from pathlib import Path

import mcp
import pytest
import yaml
from harness import BINARY, ROOT, WITH_AWS_KEYS, Server, eventually
from matrix import ALIKE, HISTORY
from providers import PROVIDERS, flatten, system

TABLE = yaml.safe_load(Path(__file__).with_name("matrix.yaml").read_text())
TEXT = "Order 4417 costs 19.90 € in Zürich. It is paid."
# A result of this length stands in the table as `huge`.
HUGE_LEN = 480_000
NODE = ["node-openai", "node-responses", "node-anthropic", "node-converse"]
MODEL_CELLS = [f"{sdk}-{form}" for sdk in [*PROVIDERS, *NODE] for form in ["whole", "streamed"]]
# With the handshake a server answers with a stream, and without it, whole.
MCP_CELLS = {"mcp-streamed": "legacy", "mcp-whole": "auto"}
# What the model is asked, and whether it is offered a tool. The mock quotes a prompt that it has no script for.
ASKS = {
    "text": ([*HISTORY, ("user", "Scripted prose")], False),
    "json": ([*HISTORY, ("user", "Scripted JSON")], False),
    "tools": (HISTORY, True),
    "echo": ([*HISTORY, ("tool", "balance 10"), ("tool", "balance 25")], True),
}
REPLIES = [{"match": {"body": "Scripted prose"}, "text": TEXT}, {"match": {"body": "Scripted JSON"}, "json": [1, 2]}]


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    mock = {"name": "mock", "upstream": "mock", "mock": {"replies": REPLIES}}
    server = Server(tmp_path_factory.mktemp("mock"), {"seed": 1, "proxies": [mock]})
    yield server.wait_until_up()
    server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory, upstream):
    # A toxic edits a request that has an AWS signature only if the proxy can sign it again.
    hop = {"name": "p", "upstream": f"http://{upstream.address('mock')}", "sign": "aws"}
    server = Server(tmp_path_factory.mktemp("hop"), {"seed": 1, "proxies": [hop]}, wrapper=WITH_AWS_KEYS)
    yield server.wait_until_up()
    server.stop()


@pytest.fixture(scope="module")
def node():
    command = ["node", Path(__file__).with_name("node_sdks.js")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


class Asker:
    def __init__(self, cell, server, node):
        self.cell, self.server, self.node, self.url = cell, server, node, f"http://{server.address()}"
        self.sdk, form = cell.rsplit("-", 1)
        self.streamed, self.providers, self.healthy = form == "streamed", {}, {}

    def ask(self, row, spec):
        """The fields of the answer, or the name of what was raised."""
        timeout = row.get("timeout", 30)
        if self.cell in MCP_CELLS:
            return asyncio.run(self.ask_mcp(spec, timeout))
        (history, tools), dialect = ASKS[row.get("ask", "text")], self.sdk.removeprefix("node-")
        if timeout not in self.providers:
            self.providers[timeout] = PROVIDERS[dialect](self.url, timeout)
        provider = self.providers[timeout]
        self.arm(spec)
        if self.sdk in NODE:
            turns = flatten(provider, history, None if dialect == "openai" else "system")
            request = {"system": system(history), "turns": turns, "streamed": self.streamed, "withTools": tools}
            print(
                json.dumps({"dialect": dialect, "url": self.url, "timeout": timeout, **request}),
                file=self.node.stdin,
                flush=True,
            )
            return json.loads(self.node.stdout.readline())
        try:
            answer = dataclasses.asdict(provider.ask(history, self.streamed, tools))
        except Exception as error:
            return type(error).__name__
        return json.loads(json.dumps({key: value for key, value in answer.items() if key != "finished"}))

    async def ask_mcp(self, spec, timeout):
        self.arm(None)
        async with mcp.Client(f"{self.url}/mcp", mode=MCP_CELLS[self.cell], keep_open_on_network_error=True) as client:
            await client.list_tools()
            self.arm(spec and f"{spec}{',' if ':' in spec else ':'}match.tool=get_order")
            try:
                result = await client.call_tool("get_order", {"order": 4417}, read_timeout_seconds=timeout)
            except Exception as error:
                return f"{type(error).__name__} {getattr(error, 'code', '')}".strip()
        text = "".join(block.text for block in result.content if block.type == "text")
        other_blocks = [block.type for block in result.content if block.type != "text"]
        copies_agree = result.structured_content in [None, json.loads(text) if text.startswith("{") else text]
        text = "huge" if len(text) >= HUGE_LEN else text
        return {"text": text, "other_blocks": other_blocks, "is_error": result.is_error, "copies_agree": copies_agree}

    def arm(self, spec):
        self.server.api("/reset", "POST")
        if spec:
            command = [BINARY, "toxic", "add", spec, "--proxy", "p", "--admin", self.server.admin]
            subprocess.run(command, check=True, capture_output=True)
        self.server.api("/journal", "DELETE")

    def outcome(self, spec, row):
        """`same` as with no toxic, or the fields that differ, or an exception. A skip is given by its reason."""
        if (ask := row.get("ask", "text")) not in self.healthy:
            self.healthy[ask] = self.ask({"ask": ask}, None)
        healthy, answer = self.healthy[ask], self.ask(row, spec)
        assert isinstance(healthy, dict), healthy
        if isinstance(answer, str):
            return answer
        changed = {key: answer.get(key) for key in [*healthy, *answer] if answer.get(key) != healthy.get(key)}
        if row.get("ask") == "echo" and changed.get("text"):
            # The mock's last sentences are made from a hash of the request.
            changed["text"] = " ".join(re.findall("“(.*?)”", changed["text"], re.DOTALL))
        skips = [skip["reason"] for exchange in self.finished() for skip in exchange["skipped"]]
        return changed or (f"skip {skips[0]}" if skips else "same")

    def finished(self):
        def probe():
            return [each for each in self.server.api("/journal?proxy=p") if each["operation"] in ["chat", "mcp_tool"]]

        return eventually(probe, "the exchange")


def expected(row, cell):
    """Looks a cell up by its name, its SDK, the SDK that it is like, its form, and then `*`."""
    sdk, form = cell.rsplit("-", 1)
    like = ALIKE.get(sdk, sdk.removeprefix("node-"))
    by_key = {key: value for keys, value in row["gives"].items() for key in keys.split()}
    return next(by_key[key] for key in [cell, sdk, f"{like}-{form}", like, form, "*"] if key in by_key)


@pytest.mark.parametrize("cell", [*MODEL_CELLS, *MCP_CELLS])
def test_each_cell(cell, server, node):
    asker = Asker(cell, server, node)
    outcomes = {spec: asker.outcome(spec, row) for spec, row in TABLE.items()}
    assert outcomes == {spec: expected(row, cell) for spec, row in TABLE.items()}


def test_the_table_has_every_toxic_and_every_mode():
    schema = json.loads(subprocess.run([BINARY, "schema"], check=True, capture_output=True).stdout)
    definitions = schema["$defs"]
    for condition in definitions["ToxicSpec"]["allOf"]:
        kind = condition["if"]["properties"]["type"]["const"]
        attributes = definitions[condition["then"]["properties"]["attributes"]["$ref"].split("/")[-1]]
        mode = attributes.get("properties", {}).get("mode")
        choice = definitions[mode["$ref"].split("/")[-1]] if mode else {"enum": []}
        modes = {name for part in choice.get("oneOf", [choice]) for name in part.get("enum", [part.get("const")])}
        modes -= {"any"}
        specs = [spec for spec in TABLE if spec.split(":")[0] == kind]
        # It only picks among the others. test_sweep.py runs it.
        assert (specs or kind == "one_of") and modes <= set(re.findall(r"mode=(\w+)", " ".join(specs))), kind


def test_the_manual_lists_each_mode_that_some_dialect_cannot_have():
    section = (ROOT / "docs/providers.md").read_text().split("## Where a toxic does not apply")[1].split("\n## ")[0]
    for spec, row in TABLE.items():
        if "skip not_in_dialect" in row["gives"].values():
            mode = re.search(r"mode=([a-z_]+)", spec)
            name = mode[1] if mode else spec.split(":")[0]
            assert f"`{name}`" in section, spec
