"""One malformed or timed-out reply is not retried and fails the whole subtitle job, with the chunks already translated.

https://github.com/lingarr-translate/lingarr/issues/477
"""

import json

import kit

CHUNKS = [["Hello.", "See you tomorrow."], ["Good morning.", "Until tomorrow."], ["Hi.", "Tomorrow, then."]]


def translate(chunk):
    prompt = f'Translate into French. Reply as {{"lines": [...]}}: {json.dumps(chunk)}'
    lines = json.loads(kit.text_of(kit.chat_once([kit.user(prompt)])))["lines"]
    if not isinstance(lines, list) or len(lines) != len(chunk):
        raise kit.Fault("the translation has the wrong number of lines")
    if not all(line.strip() for line in lines):
        raise kit.Fault("the translation has a blank line")
    return lines


def worth_retrying(fault):
    if kit.BUGGY and not fault.status:
        return False
    return fault.transient


def main():
    translated = []
    for chunk in CHUNKS:
        translated += kit.retry(lambda chunk=chunk: translate(chunk), worth_retrying)
    return "\n".join(translated)


kit.run(main)
