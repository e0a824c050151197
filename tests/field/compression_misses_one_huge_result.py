"""Only older history is compressed, so one huge tool output goes to the model whole and overflows its context.

https://github.com/agent0ai/agent-zero/issues/833
"""

import kit

LIMIT = 8000


def execute(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
        return tool.action(arguments)
    except kit.Fault as fault:
        return f"Error: {fault}"


def compressed(message):
    if message["role"] != "tool" or len(message["content"]) <= LIMIT:
        return message
    return {**message, "content": message["content"][:LIMIT] + " [truncated]"}


def chat(messages, **options):
    history = [compressed(message) for message in messages[:-1]]
    newest = messages[-1] if kit.BUGGY else compressed(messages[-1])
    return kit.chat([*history, newest], **options)


def main():
    return kit.converse("Show me the state of order 3.", [kit.GET_ORDER], chat=chat, execute=execute)


kit.run(main)
