"""Every stop reason but max_tokens maps to a normal end, so a refusal reads as a finished turn with nothing to say.

https://github.com/brightwave-inc/tidebreak/issues/555
"""

import kit


def attempt():
    payload = kit.read_json(kit.anthropic_send([kit.user("How do I descale a kettle?")]))
    kit.reject_error(payload)
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    stop = payload["stop_reason"]
    if kit.BUGGY and stop not in (None, "max_tokens", "end_turn", "stop_sequence"):
        return text
    if stop == "refusal":
        category = (payload.get("stop_details") or {}).get("category") or "none given"
        raise kit.Fault(f"the model refused (category: {category})", transient=False)
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
