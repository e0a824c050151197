"""The judge's parser slices between brace positions found independently, and panics when the closing brace comes before
the opening one.

https://github.com/everruns/everruns/pull/2493
"""

import json

import kit

PROMPT = 'Is looking up order 7 allowed? Answer as JSON: {"verdict": "allow" or "block"}'


def strict_slice(text, start, end):
    """Slices as Rust does, where a reversed range is a panic."""
    if start > end:
        raise RuntimeError(f"slice starts at {start} but ends at {end}")
    return text[start:end]


def fragment(text):
    start = text.find("{")
    end = text.rfind("}")
    if kit.BUGGY:
        return strict_slice(text, max(start, 0), end + 1 if end >= 0 else len(text))
    if not 0 <= start < end:
        raise kit.Fault("the judge's reply holds no JSON object")
    return strict_slice(text, start, end + 1)


def judge():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    verdict = json.loads(fragment(text))["verdict"]
    if verdict not in ("allow", "block"):
        raise kit.Fault(f"the judge gave an unknown verdict: {verdict}")
    return verdict


def main():
    return f"Verdict: {kit.retry(judge)}"


kit.run(main)
