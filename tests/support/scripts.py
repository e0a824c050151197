"""Agents of a few lines, which a test gives as text."""

import os
import sys

from harness import ROOT

PRELUDE = """
import json, os, sys, time
from wire import *
def ask(question="Hello", model="m", **more):
    message, is_whole = chat({"model": model, "messages": [{"role": "user", "content": question}], **more})
    return message, is_whole
def ask_mcp(method, **params):
    text = send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    return json.loads(text[text.index("{"):])
def run_tools(names, run):
    messages = [{"role": "user", "content": "Go."}]
    while True:
        message, _ = chat({"model": "m", "messages": messages, "tools": [tool(name, "n") for name in names]})
        if not message.get("tool_calls"):
            return print(message["content"])
        messages.append(message)
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call["function"]["name"])})
"""


def environment():
    return os.environ | {"PYTHONPATH": str(ROOT / "tests/agents")}


def python(script):
    return [sys.executable, "-S", "-B", "-c", PRELUDE + script]
