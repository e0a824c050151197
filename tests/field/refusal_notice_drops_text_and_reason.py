"""An Anthropic refusal is flattened to a content filter stop with '(no text)', so the refusal's own words, stop reason
and details are lost.

https://github.com/NousResearch/hermes-agent/pull/113699
"""

import json

import kit


def refusal_notice(payload):
    blocks = payload.get("content") or []
    words = [block["text"] for block in blocks if block["type"] == "text"]
    if kit.BUGGY:
        return f"the model declined (content_filter): {' '.join(words) or '(no text)'}"
    for block in blocks:
        if block["type"] == "refusal":
            words.append(block.get("refusal") or block.get("text") or "")
    if payload.get("stop_details"):
        words.append(json.dumps(payload["stop_details"]))
    return f"the model declined (stop reason: refusal): {' '.join(words) or 'it gave no explanation'}"


def answer(prompt):
    payload = kit.read_json(kit.anthropic_send([kit.user(prompt)]))
    kit.reject_error(payload)
    if payload["stop_reason"] == "refusal":
        raise kit.Fault(refusal_notice(payload), transient=False)
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    return kit.anthropic_checked(text, payload["stop_reason"])


def main():
    return kit.retry(lambda: answer("List three ways to harden a web shop's login page."))


kit.run(main)
