"""A tool call cut off by the network stays in the history without a result, which spoils every later request.

https://github.com/letta-ai/letta/issues/3273
"""

import re

import kit

QUESTIONS = ("Look up order 7 and charge its price.", "Thanks. How long does delivery take?")


class Client(kit.Mcp):
    interruption = None

    def call(self, name, arguments):
        try:
            return super().call(name, arguments)
        except kit.Fault as fault:
            if re.search("connection failed|cut short|stalled|did not answer", str(fault)) and not fault.status:
                Client.interruption = fault
            raise


def execute(call, tools):
    Client.interruption = None
    result = kit.execute(call, tools)
    if kit.BUGGY and Client.interruption:
        raise kit.Fault(f"the turn was interrupted: {Client.interruption}")
    return result


def turn(messages, tools):
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, tools)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    tools = Client().tools()
    messages = []
    answers = []
    failures = []
    for question in QUESTIONS:
        messages.append(kit.user(question))
        try:
            answers.append(turn(messages, tools))
        except kit.Fault as fault:
            failures.append(str(fault))
    if answers:
        print("\n".join(answers))
    if failures:
        raise kit.Fault(f"not every question was answered: {'; '.join(failures)}")


kit.run(main)
