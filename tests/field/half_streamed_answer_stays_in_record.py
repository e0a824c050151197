"""Streamed text is committed to the conversation as it comes, so an interrupted answer stays there and later requests
build on it.

https://github.com/letta-ai/lettabot/issues/230
"""

import json

import kit


def recorded(stream, history):
    """Passes the stream on while writing its text into the history."""
    entry = {"role": "assistant", "content": ""}
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                if text := (choice.get("delta") or {}).get("content"):
                    if not entry["content"]:
                        history.append(entry)
                    entry["content"] += text
        yield data


def answer(history):
    working = history if kit.BUGGY else list(history)
    stream = recorded(kit.events(kit.openai_send(working, stream=True)), working)
    text = kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))
    history[:] = working
    return text


def main():
    history = []
    for prompt in ("Explain at length how tea is graded.", "Now sum that up."):
        history.append(kit.user(prompt))
        text = kit.retry(lambda: answer(history))
    return text


kit.run(main)
