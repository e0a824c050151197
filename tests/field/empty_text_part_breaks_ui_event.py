"""Empty text parts from Gemini are passed to a display event that forbids empty content, which crashes the run.

https://github.com/ag2ai/ag2/pull/2753
"""

import kit
import kit_gemini


def content_event(text):
    if not text:
        raise RuntimeError("a content event needs at least one character")
    return {"type": "content", "delta": text}


def attempt():
    parts = kit_gemini.generate_parts("Describe our loyalty scheme.")
    events = [content_event(text) for text in parts if kit.BUGGY or text]
    answer = "".join(event["delta"] for event in events)
    if not answer.strip():
        raise kit.Fault("the answer is empty")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
