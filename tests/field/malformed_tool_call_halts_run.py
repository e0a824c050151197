"""A malformed tool call halts the whole run, where the model should be nudged to produce a valid one."""

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, Fault, chat, converse, run, user, validated

TOOLS = [GET_ORDER, SEARCH, CHARGE]
NUDGES = 0 if BUGGY else 3


def chat_model(messages, **options):
    temporary = []
    for _ in range(NUDGES + 1):
        message = chat(messages + temporary, **options)
        try:
            for call in message.get("tool_calls") or []:
                validated(call, TOOLS)
        except Fault as fault:
            problem = str(fault)
            temporary = [user(f"Your tool call was invalid: {problem}. Make a valid call to one of the tools.")]
        else:
            return message
    raise Fault(f"the model did not produce a valid tool call: {problem}", transient=False)


def main():
    prompt = "Look up order 7, find a matching kettle and charge the customer for it."
    return converse(prompt, TOOLS, chat=chat_model, stream=True)


run(main)
