"""When the provider's connection drops in mid-answer, the turn keeps the partial text and ends with done, not an error.

https://github.com/wazuh/wazuh-dashboard/issues/1530
"""

import http.client
from collections.abc import Iterator

import kit


def until_closed(stream: Iterator[str], seen: list[str]) -> Iterator[str]:
    """The events up to the end of the connection, however it ends."""
    try:
        for data in stream:
            seen.append(data)
            yield data
    except kit.Fault as fault:
        if not isinstance(fault.__cause__, ConnectionError | http.client.IncompleteRead):
            raise


def stream_turn() -> str:
    stream = kit.events(kit.openai_send([kit.user("Which rules fired most often today?")], stream=True))
    seen = []
    if kit.BUGGY:
        stream = until_closed(stream, seen)
    message, finish = kit.openai_assemble(stream)
    if kit.BUGGY and message["content"] and finish is None and "[DONE]" not in seen:
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> None:
    answer = kit.retry(stream_turn)
    print(f"delta: {answer}")
    print("done")


kit.run(main)
