"""The relay judges a Gemini stream by its status alone, so an overload error inside it is neither retried nor logged,
and lands on the client.

https://github.com/tbphp/gpt-load/issues/90
"""

import json
import sys

import kit
import kit_gemini


def assemble(chunks):
    text = ""
    finish = None
    for chunk in chunks:
        piece, reason = kit_gemini.text_and_finish(chunk)
        text += piece
        finish = reason or finish
    return kit_gemini.checked(text, finish)


def relay(prompt):
    reply = kit_gemini.send("streamGenerateContent?alt=sse", prompt)
    chunks = []
    for data in kit.events(reply):
        chunks.append(json.loads(data))
        if kit.BUGGY and chunks[-1].get("error"):
            return chunks
    assemble(chunks)
    return chunks


def main():
    chunks = kit.retry(lambda: relay("Explain what this build script does."))
    print("relay: request served with status 200", file=sys.stderr)
    return assemble(chunks)


kit.run(main)
