"""A new conversation waits for an optional MCP server to be ready, so it times out when that server fails to start.

https://github.com/openai/codex/issues/29376
"""

import queue
import sys
import threading

import kit

START_LIMIT = 12.0


def start_server(ready):
    try:
        ready.put(kit.Mcp().tools())
    except kit.Fault as fault:
        print(f"warning: the optional MCP server did not start: {fault}", file=sys.stderr)
        if not kit.BUGGY:
            ready.put([])


def optional_tools():
    ready = queue.Queue()
    threading.Thread(target=start_server, args=(ready,), daemon=True).start()
    try:
        return ready.get(timeout=START_LIMIT)
    except queue.Empty:
        if kit.BUGGY:
            raise kit.Fault("timed out while creating the conversation", transient=False) from None
        print("warning: going on without the optional MCP server, which is too slow", file=sys.stderr)
        return []


def main():
    return kit.converse("Find me a kettle in the catalogue.", [kit.SEARCH, *optional_tools()])


kit.run(main)
