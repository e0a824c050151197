"""The closed list of stop reasons lacks pause_turn and refusal, so a valid reply with either fails to deserialise.

https://github.com/AbdelStark/anthropic-rs/pull/14
"""

import kit

VARIANTS = ["end_turn", "max_tokens", "stop_sequence", "tool_use"]
if not kit.BUGGY:
    VARIANTS += ["pause_turn", "refusal"]


def create_message(messages, so_far):
    text, stop = kit.anthropic_whole(kit.anthropic_send(messages))
    if stop is not None and stop not in VARIANTS:
        expected = ", ".join(VARIANTS)
        raise kit.Fault(f"failed to deserialize: unknown variant `{stop}`, expected one of {expected}", transient=False)
    if stop == "pause_turn":
        return so_far + text, False
    return kit.anthropic_checked(so_far + text, stop), True


def main():
    prompt = kit.user("Write a two-line description of a brass desk lamp.")
    messages = [prompt]
    text = ""
    for _ in range(kit.TURNS):
        text, finished = kit.retry(lambda messages=messages, text=text: create_message(messages, text))
        if finished:
            return text
        if text.strip():
            messages = [prompt, {"role": "assistant", "content": text.rstrip()}]
    raise kit.Fault(f"the turn is still paused after {kit.TURNS} requests")


kit.run(main)
