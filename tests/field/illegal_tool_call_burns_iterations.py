"""A call to a tool that does not exist is treated like an ordinary failure, so the loop spends turn after turn on it.

https://github.com/nugget/thane-ai-agent/pull/411
"""

import sys

import kit

TOOLS = [kit.GET_ORDER]


def main():
    illegal = []

    def execute(call, tools):
        name = call["function"]["name"]
        if not kit.BUGGY and all(tool.name != name for tool in tools):
            illegal.append(name)
            return f"Error: there is no tool named {name}. Do not try again; tell the user what you could not do."
        return kit.execute(call, tools)

    def chat(messages, **options):
        if not illegal:
            return kit.chat(messages, **options)
        print(f"warning: the model called the unavailable tool {illegal[0]}", file=sys.stderr)
        message = kit.chat(messages)
        if message.get("tool_calls"):
            raise kit.Fault(f"the model insists on the unavailable tool {illegal[0]}", transient=False)
        return message

    return kit.converse("What state is order 7 in?", TOOLS, chat=chat, execute=execute)


kit.run(main)
