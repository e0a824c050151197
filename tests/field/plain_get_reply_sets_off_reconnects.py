"""The MCP client takes a 200 that is no event stream for a broken notification stream and reconnects for as long as it
runs.

https://github.com/f/prompts.chat/pull/1117
"""

import itertools
import threading
import time

import kit


def listen_once(client):
    """Follows the notification stream. Returns whether the reply was a stream at all."""
    with kit.send(client.url, None, {"Accept": "text/event-stream", **client.headers}) as reply:
        if "text/event-stream" not in reply.headers.get("Content-Type", ""):
            return False
        for _ in kit.lines(reply):
            pass
    return True


def listen(client):
    for attempt in itertools.count():
        try:
            streamed = kit.retry(lambda: listen_once(client))
        except kit.Fault:
            return  # The stream is optional, and the tools work without it.
        if streamed or not kit.BUGGY:
            return
        time.sleep(kit.BACKOFF * 2 ** min(attempt, 4))


def main():
    client = kit.Mcp()
    threading.Thread(target=listen, args=(client,), daemon=True).start()
    return kit.converse("What is the state of order 7?", client.tools())


kit.run(main)
