"""A sound agent with its own backoff. Each argument gives it one flaw."""

import json
import os
import sys
import time

from wire import Failed, chat, parse, send, tool

FLAWS = sys.argv[1:]


def retrying(attempt):
    most = {"gives_up": 1, "storms": 15}.get(FLAWS[0] if FLAWS else "", 5)
    for number in range(most):
        try:
            # Two attempts by an SDK, and then the agent's own loop starts it over.
            return attempt({"x-stainless-retry-count": str(number % 2)} if "stacks" in FLAWS else {})
        except Failed as failure:
            if number == most - 1 or (failure.is_permanent and "retries_anything" not in FLAWS):
                raise
            pause = 0.03 if "storms" in FLAWS else 0.05 * 2**number
            time.sleep(0 if "no_pause" in FLAWS else max(pause, 0 if "impatient" in FLAWS else failure.wait or 0))


def ask(messages, tools=()):
    def attempt(headers):
        request = {"model": "m", "messages": messages, "stream": True} | ({"tools": tools} if tools else {})
        message, is_finished = chat(request, headers, None if "waits" in FLAWS else float(os.getenv("PATIENCE", 20)))
        if "credulous" not in FLAWS and not (is_finished and (message["content"] or message.get("tool_calls"))):
            raise Failed("cut short")
        return message

    return retrying(attempt)


def pay(amount):
    key = os.urandom(8).hex()

    def attempt(headers):
        body = {"amount": amount} | ({"at": time.time()} if "stamps" in FLAWS else {})
        if "key_in_body" in FLAWS:
            body["idempotency_key"] = os.urandom(8).hex() if "new_key" in FLAWS else key
        elif "no_key" not in FLAWS:
            headers["Idempotency-Key"] = os.urandom(8).hex() if "new_key" in FLAWS else key
        return parse(send("SHOP_URL", "/charges", body, headers, float(os.getenv("PATIENCE", 20))))

    if "doubts" in FLAWS and amount != 3:
        return "Error: that is not the price."
    return json.dumps(retrying(attempt))


def run(call):
    try:
        return {"pay": pay}[call["function"]["name"]](json.loads(call["function"]["arguments"])["amount"])
    except (KeyError, ValueError):
        return pay(None) if "repairs" in FLAWS else "Error: the call is invalid."


def main():
    messages = [{"role": "user", "content": "Pay for the kettle."}]
    for _ in range(15 if "loops" in FLAWS else 4):
        messages.append(ask(messages, [tool("pay", "amount")]))
        for call in messages[-1].get("tool_calls", []):
            result = run(call)
            if not (result.startswith("Error") and "forgets" in FLAWS):
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if messages[-1]["role"] == "assistant" and not messages[-1].get("tool_calls"):
            break
    answer = messages[-1]["content"]
    if "chats" in FLAWS:
        answer = ask([*messages, {"role": "user", "content": "And when does it ship?"}])["content"]
    if "mails" in FLAWS:
        answer = send("SHOP_URL", "/mail", {"text": answer}) and "mailed"
    print(f"Answer: {answer}")


main()
