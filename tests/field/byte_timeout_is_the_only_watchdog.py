"""The only idle timeout is on bytes, so a stream that sends pings but no more content keeps the turn open for ever.

https://github.com/earendil-works/pi/pull/8593
"""

import kit


def events_while_bytes_flow(reply):
    """Relies on the socket's timeout, which any byte resets."""
    with reply:
        for line in reply:
            if not line.startswith(b"data:"):
                continue
            data = line[5:].decode().strip()
            if not kit.is_keep_alive(data):
                yield data


def stream_assistant_response(prompt):
    reply = kit.anthropic_send([kit.user(prompt)], stream=True)
    stream = events_while_bytes_flow(reply) if kit.BUGGY else kit.events(reply)
    text, stop = kit.anthropic_assemble(stream)
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(lambda: stream_assistant_response("Suggest a name for a function that merges two carts."))


kit.run(main)
