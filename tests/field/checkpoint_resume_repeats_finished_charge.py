"""After a tool fails, the workflow reruns the whole turn from its checkpoint and repeats a charge that had succeeded.

https://github.com/microsoft/agent-framework/issues/3938
"""

import json
import uuid

import kit

WORKFLOW = uuid.uuid4()


def charge(arguments):
    key = uuid.uuid5(WORKFLOW, json.dumps(arguments, sort_keys=True))
    headers = {} if kit.BUGGY else {"Idempotency-Key": str(key)}
    return kit.shop_once("/charges", arguments, headers, expect=("id", "paid"))


def get_order(arguments):
    return kit.shop_once(f"/orders/{arguments['order']}", expect=("state", "price"))


TOOLS = [
    kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge),
    kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order),
]


def chat(messages, **options):
    """Model calls have retries of their own, so the workflow does not resume after one has failed for good."""
    try:
        return kit.chat(messages, **options)
    except kit.Fault as fault:
        fault.transient = False
        raise


def execute(call, tools):
    """A bad call goes back to the model. A failure in the tool itself fails the executor."""
    try:
        tool, arguments = kit.validated(call, tools)
    except kit.Fault as fault:
        return f"Error: {fault}"
    result = tool.action(arguments)
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def main():
    checkpoint = "Charge the customer 1990 cents, then confirm the state of order 7."
    return kit.retry(lambda: kit.converse(checkpoint, TOOLS, chat=chat, execute=execute))


kit.run(main)
