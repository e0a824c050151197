"""An adapter from chat completions to Messages reports `end_turn` when the stream closes before `[DONE]`.

https://github.com/NVIDIA/TensorRT-LLM/pull/18289
"""

from kit import BUGGY, Fault, events, openai_assemble, openai_checked, openai_send, retry, run, text_of, user


def attempt():
    done = False

    def upstream():
        nonlocal done
        for data in events(openai_send([user("Explain our returns policy.")], stream=True)):
            done = data == "[DONE]"
            yield data

    message, finish = openai_assemble(upstream())
    if not done:
        if not BUGGY:
            raise Fault("the upstream stream ended before [DONE]")
        finish = finish or "stop"
    text = text_of(openai_checked(message, finish))
    return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}


def main():
    return retry(attempt)["content"][0]["text"]


run(main)
