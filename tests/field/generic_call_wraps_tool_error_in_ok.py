"""The command that calls an MCP tool prints ok: true and exits 0 even when the result has isError set.

https://github.com/CALLE-AI/awesome-phone-call-agents/issues/398
"""

import json
import sys

import kit


def call_command(name, arguments):
    server = kit.Mcp()
    result = server.request("tools/call", {"name": name, "arguments": arguments})
    if kit.BUGGY and result.get("isError"):
        return result
    server.text(result)
    return result


def main():
    try:
        result = call_command("get_order", {"order": 7})
    except kit.Fault as fault:
        print(json.dumps({"ok": False, "error": str(fault)}))
        sys.exit(1)
    return json.dumps({"ok": True, "result": result})


kit.run(main)
