"""An MCP image block is stored unconverted in the history, where it breaks this request and every later one.

https://github.com/hyqhyq3/dsh-mcp-manager/issues/7
"""

import sys

import kit

QUESTIONS = ("Look at order 7 and describe it.", "Now say that in one line.")
IMAGES: list[dict] = []


class Client(kit.Mcp):
    def text(self, result: dict) -> str:
        with kit.as_faults():
            images = [block for block in result["content"] if block["type"] == "image"]
            notes = [{"type": "text", "text": "[An image that cannot be shown here.]"} for _ in images]
        text = super().text({**result, "content": [*result["content"], *notes]})
        if kit.BUGGY:
            IMAGES.extend(images)
        return text


def rendered(block: dict) -> str:
    """The host's blocks are text, or images that refer to a stored attachment."""
    if block["type"] == "image":
        return f"[An attachment of {block['attachment']['bytes']} bytes.]"
    return block["text"]


def for_the_wire(message: dict) -> dict:
    if message["role"] != "tool":
        return message
    return {**message, "content": "\n".join(rendered(block) for block in message["content"])}


def take_turn(history: list[dict], tools: list[kit.Tool]) -> str:
    for _ in range(kit.TURNS):
        messages = [for_the_wire(each) for each in history]
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            text = kit.execute(call, tools)
            content = [{"type": "text", "text": text}, *IMAGES]
            IMAGES.clear()
            history.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main() -> str:
    tools = Client().tools()
    history = []
    answers = []
    for question in QUESTIONS:
        history.append(kit.user(question))
        try:
            answers.append(take_turn(history, tools))
        except KeyError as error:
            print(f"The turn failed: cannot read {error}", file=sys.stderr)
    if len(answers) < len(QUESTIONS):
        raise kit.Fault("the session is unusable", transient=False)
    return "\n".join(answers)


kit.run(main)
