"""The stop reasons pause_turn and refusal both end the job with 'unknown finish reason', so a paused turn is not
resumed and a refusal is not named.

https://github.com/prism-php/prism/pull/1003
"""

import kit

KNOWN = ("end_turn", "stop_sequence", "tool_use", "max_tokens")


def step(messages, so_far):
    """The text up to now, and the blocks to send back if the turn is paused."""
    payload = kit.read_json(kit.anthropic_send(messages))
    kit.reject_error(payload)
    stop = payload["stop_reason"]
    text = so_far + "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    if kit.BUGGY and stop not in KNOWN:
        raise kit.Fault("Anthropic: unknown finish reason", transient=False)
    if stop == "pause_turn":
        return text, payload["content"]
    if stop == "refusal":
        raise kit.Fault("Anthropic: the model refused (stop reason: refusal)", transient=False)
    return kit.anthropic_checked(text, stop), None


def main():
    messages = [kit.user("Research this year's trends in desk lamps.")]
    text = ""
    for _ in range(kit.TURNS):
        text, paused = kit.retry(lambda text=text: step(messages, text))
        if paused is None:
            return text
        if paused:
            messages.append({"role": "assistant", "content": paused})
    raise kit.Fault(f"the turn is still paused after {kit.TURNS} steps")


kit.run(main)
