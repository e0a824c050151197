"""The chunk that ends a stream is never forwarded, so any text in it is silently missing from the answer.

https://github.com/codelibs/fess/pull/3096
"""

import json
from collections.abc import Iterator

import kit


def forwarding(stream: Iterator[str], sent: list[str]) -> Iterator[str]:
    """Passes the events through, and adds the text that is meant for the reader to `sent`."""
    for data in stream:
        chunk = {} if data == "[DONE]" else json.loads(data)
        for choice in chunk.get("choices") or []:
            content = (choice.get("delta") or {}).get("content")
            done = bool(choice.get("finish_reason"))
            if content and not (kit.BUGGY and done):
                sent.append(content)
        yield data


def answer() -> str:
    sent: list[str] = []
    reply = kit.openai_send([kit.user("How do I descale a kettle?")], stream=True)
    message, finish = kit.openai_assemble(forwarding(kit.events(reply), sent))
    kit.text_of(kit.openai_checked(message, finish))
    return "".join(sent)


def main() -> str:
    return kit.retry(answer)


kit.run(main)
