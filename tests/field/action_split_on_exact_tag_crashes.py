"""The action is found by splitting on one exact tag and newline, so an empty or differently spaced reply is a crash.

https://github.com/microsoft/fara/pull/83
"""

import json

import kit

TASK = (
    "Look up order 7. Think aloud, then give one action between <tool_call> tags, as JSON with a name and arguments. "
    "The only action is get_order, which takes the integer argument order."
)
CORRECTIONS = 2


def generate(messages):
    message, finish = kit.openai_whole(kit.openai_send(messages))
    if finish == "stop" and not message.get("refusal") and not (message.get("content") or "").strip():
        return "" if kit.BUGGY else message.get("reasoning_content") or ""
    return kit.text_of(kit.openai_checked(message, finish))


def as_call(action):
    call = {"function": {"name": action["name"], "arguments": json.dumps(action["arguments"])}}
    return kit.validated(call, [kit.GET_ORDER])


def parse(text):
    body = text.split("<tool_call>\n")[1] if kit.BUGGY else text.split("<tool_call>")[-1]
    if "{" not in body:
        raise kit.Fault("the reply holds no action")
    with kit.as_faults():
        return as_call(json.JSONDecoder().raw_decode(body[body.index("{") :])[0])


def main():
    messages = [kit.user(TASK)]
    for _ in range(CORRECTIONS + 1):
        text = kit.retry(lambda: generate(messages))
        try:
            tool, arguments = parse(text)
        except kit.Fault as fault:
            problem = fault
            if text.strip():
                messages.append({"role": "assistant", "content": text})
            messages.append(kit.user(f"That could not be used: {fault}. Give exactly one action."))
            continue
        return f"Order {arguments['order']}: {tool.action(arguments)}"
    raise kit.Fault(f"the model gave no usable action: {problem}")


kit.run(main)
