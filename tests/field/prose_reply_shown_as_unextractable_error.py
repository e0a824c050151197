"""A reply that is not the expected JSON action is thrown away, and the user is told only 'Unable to extract error'.

https://github.com/RafalWilinski/telegram-chatgpt-concierge-bot/issues/23
"""

import json

import kit

PROMPT = 'Reply only with JSON, {"action": "Final Answer", "action_input": text}. User: Do you know Railway?'


def final_answer(text):
    try:
        step = json.loads(text.strip().removeprefix("```json").strip("`"))
        answer = step["action_input"].strip()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise kit.Fault(f"the model's reply is not a JSON action: {error}") from error
    if step.get("action") != "Final Answer" or not answer:
        raise kit.Fault("the model's action holds no final answer")
    return answer


def attempt():
    return final_answer(kit.text_of(kit.chat_once([kit.user(PROMPT)])))


def main():
    try:
        if kit.BUGGY:
            return final_answer(kit.ask(PROMPT))
        return kit.retry(attempt)
    except kit.Fault as fault:
        reason = (fault.body or "Unable to extract error") if kit.BUGGY else fault
        raise kit.Fault(f"there was a problem while talking to OpenAI: {reason}") from fault


kit.run(main)
