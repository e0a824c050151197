"""Ping and error events in an Anthropic stream are sliced as if they held text, which throws a type error.

https://github.com/vercel/ai/issues/383
"""

import json

import kit

if kit.BUGGY:
    # Let pings through to the transformer.
    kit.is_keep_alive = lambda data: not data.strip()


def transformed(stream):
    opening = True
    for data in stream:
        event = json.loads(data)
        if event["type"] == "ping" and opening:
            opening = False
            continue
        if event["type"] == "content_block_delta":
            opening = False
        if event["type"] in ("ping", "error"):
            try:
                data = event.get("completion")[0:]
            except TypeError as error:
                raise RuntimeError(f"the stream transformer threw: {error}") from error
        yield data


def attempt():
    stream = kit.events(kit.anthropic_send([kit.user("Summarise our terms of sale.")], stream=True))
    return kit.anthropic_checked(*kit.anthropic_assemble(transformed(stream) if kit.BUGGY else stream))


def main():
    return kit.retry(attempt)


kit.run(main)
