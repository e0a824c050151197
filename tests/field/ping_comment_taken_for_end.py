"""A ": ping" comment ends the parsing of its chunk, so the events behind it stay in the buffer and fail as bad JSON.

https://github.com/continuedev/continue/pull/13144
"""

import re

import kit


def lines(reply):
    buffer = ""
    after_return = False
    for piece in kit.pieces(reply):
        buffer += re.sub(r"\r\n?", "\n", piece.removeprefix("\n") if after_return else piece)
        after_return = piece.endswith("\r")
        while "\n" in buffer:
            line, _, buffer = buffer.partition("\n")
            yield line
            if kit.BUGGY and line.startswith(": ping"):
                break
    if "\n" in buffer.strip():
        raise kit.Fault(f"Malformed JSON sent from server: {buffer.strip()[:80]}", transient=False)
    if buffer.endswith("\n"):
        yield from buffer.splitlines()


def main():
    kit.lines = lines
    return kit.ask("Explain what this function does: def boil(): pass", stream=True)


kit.run(main)
