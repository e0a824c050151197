"""The stop reason defaults to 'stop', so a stream that runs out is saved as whole and later turns build on it.

https://github.com/dotflow-io/pycodeloop/issues/64
"""

import http.client
from collections.abc import Iterator

import kit


def until_exhausted(stream: Iterator[str]) -> Iterator[str]:
    """Ends quietly when the body runs out, as a loop over the lines of a response does."""
    try:
        yield from stream
    except kit.Fault as fault:
        if not isinstance(fault.__cause__, http.client.IncompleteRead):
            raise


def stream_turn(history: list[dict]) -> str:
    stream = kit.events(kit.openai_send(history, stream=True))
    if kit.BUGGY:
        stream = until_exhausted(stream)
    message, stop_reason = kit.openai_assemble(stream)
    if kit.BUGGY:
        stop_reason = stop_reason or "stop"
    return kit.text_of(kit.openai_checked(message, stop_reason))


def main() -> None:
    history = []
    for prompt in ("Plan how to rename this module.", "Now explain the last step of your plan."):
        history.append(kit.user(prompt))
        answer = kit.retry(lambda: stream_turn(history))
        history.append({"role": "assistant", "content": answer})
        print(answer)


kit.run(main)
