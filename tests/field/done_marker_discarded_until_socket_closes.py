"""The [DONE] marker does not end the stream, so a finished turn waits until the server closes the connection.

https://github.com/agentscope-ai/agentscope-java/issues/2073
"""

from http.client import HTTPResponse

import kit


def read_until_closed(reply: HTTPResponse) -> None:
    if reply.isclosed():
        return
    reply.fp.raw._sock.settimeout(None)
    reply.read()


def turn() -> str:
    with kit.openai_send([kit.user("When does my kettle arrive?")], stream=True) as reply:
        stream = kit.events(reply)
        message, finish = kit.openai_assemble(stream)
        text = kit.text_of(kit.openai_checked(message, finish))
        if kit.BUGGY:
            read_until_closed(reply)
    return text


def main() -> str:
    return kit.retry(turn)


kit.run(main)
