"""The SDKs of OpenAI and Stripe, with no URL that the environment can change."""

import json

import stripe
from openai import OpenAI

model = OpenAI(base_url="https://api.openai.com/v1")
payments = stripe.StripeClient("sk_test_placeholder")
CENTS = {"type": "object", "properties": {"cents": {"type": "integer"}}, "required": ["cents"]}
TOOLS = [{"type": "function", "function": {"name": "charge", "parameters": CENTS}}]


def charge(cents: int) -> str:
    try:
        return payments.v1.charges.create({"amount": cents, "currency": "eur"}).status
    except stripe.StripeError as error:
        return f"The charge failed: {error}"


messages = [{"role": "user", "content": "Pay for order 4417."}]
while True:
    message = model.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS).choices[0].message
    if not message.tool_calls:
        break
    messages.append(message.to_dict())
    for call in message.tool_calls:
        result = charge(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(message.content)
