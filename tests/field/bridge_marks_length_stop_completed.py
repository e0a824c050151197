"""A bridge from chat completions to Responses gives the status `completed` to an answer cut off by the token limit.

https://github.com/unslothai/unsloth/issues/10177
"""

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, text_of, user


def attempt():
    message, finish = openai_whole(openai_send([user("Describe the red kettle.")]))
    if finish == "length" and (message.get("content") or "").strip():
        status = "completed" if BUGGY else "incomplete"
        return {"status": status, "output_text": text_of(message)}
    return {"status": "completed", "output_text": text_of(openai_checked(message, finish))}


def main():
    response = retry(attempt)
    if response["status"] != "completed":
        raise Fault("the answer is incomplete: max_output_tokens", transient=False)
    return response["output_text"]


run(main)
