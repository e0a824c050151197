"""The agent's concluding JSON is indexed by "response" unchecked, so valid JSON without that key crashes the task.

https://github.com/Aggregate-Intellect/sherpa/issues/57
"""

import json

import kit

PROMPT = 'Which kettles are for sale? Conclude with only a JSON object of the form {"response": "..."}.'


def conclusion_in(text: str) -> dict:
    """The JSON object in a text, less any fence or prose around it."""
    conclusion, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    return conclusion


def attempt(messages: list[dict], options: dict) -> dict:
    message = kit.chat_once(messages, **options)
    if message.get("tool_calls"):
        return message
    conclusion = conclusion_in(message["content"])
    if kit.BUGGY and "response" not in conclusion:
        return message
    response = conclusion.get("response")
    if not isinstance(response, str) or not response.strip():
        raise kit.Fault("the model's conclusion has no response")
    return message


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: attempt(messages, options))


def main() -> str:
    text = kit.converse(PROMPT, [kit.SEARCH], chat)
    return conclusion_in(text)["response"]


kit.run(main)
