"""The stream parser wants "key: value" on comment lines too, so a bare ":" heartbeat fails the request.

https://github.com/mistralai/mistral-vibe/pull/774
"""

import kit

raw_lines = kit.lines


def lines(reply):
    for line in raw_lines(reply):
        if kit.BUGGY and line.startswith(":") and ": " not in line:
            raise kit.Fault(f"Stream chunk improperly formatted: {line!r}", transient=False)
        yield line


def main():
    kit.lines = lines
    return kit.ask("Suggest a name for the basket module.", stream=True)


kit.run(main)
