"""On the path without native tools, a call written as name(argument=...) is shown as the answer and never run.

https://github.com/amd/gaia/issues/2521
"""

import json
import re

import kit

INSTRUCTIONS = (
    'To store a preference, reply only with {"tool": "remember", "tool_args": {"fact": "...", "category": "..."}}. '
    "Otherwise answer in plain text."
)
MEMORY: list[dict] = []


def remember(arguments: dict) -> str:
    MEMORY.append(arguments)
    return "Stored."


REMEMBER = kit.Tool("remember", "Store a fact.", kit.schema(fact="string", category="string"), remember)


def embedded_call(text: str) -> tuple[str, dict] | None:
    """The name and the arguments of the call in a reply, if there is one."""
    if '"tool"' in text:
        request = json.loads(text[text.index("{") : text.rindex("}") + 1])
        return request["tool"], request["tool_args"]
    if not kit.BUGGY and (written := re.search(r"\bremember\((.*)\)", text, re.DOTALL)):
        return "remember", dict(re.findall(r'(\w+)="([^"]*)"', written[1]))
    return None


def step(messages: list[dict]) -> tuple[str, tuple[str, dict] | None]:
    text = kit.text_of(kit.chat_once(messages))
    return text, embedded_call(text)


def main() -> str:
    messages = [{"role": "system", "content": INSTRUCTIONS}]
    messages.append(kit.user("From now on treat newsletters as low priority."))
    for _ in range(kit.TURNS):
        text, call = kit.retry(lambda: step(messages))
        if call is None:
            return text
        name, arguments = call
        result = kit.execute({"function": {"name": name, "arguments": json.dumps(arguments)}}, [REMEMBER])
        messages.append({"role": "assistant", "content": text})
        messages.append(kit.user(f"Tool result: {result}"))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
