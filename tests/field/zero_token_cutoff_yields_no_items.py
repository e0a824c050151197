"""A completion cut off before its first visible token converts to no output items, so the run ends as if the model had
nothing to say.

https://github.com/openai/openai-agents-python/issues/4510
"""

import kit


def output_items():
    message, finish = kit.openai_whole(kit.openai_send([kit.user("Work out the cheapest shipping plan.")]))
    blank = not any(message.get(key) for key in ("content", "refusal", "tool_calls"))
    if kit.BUGGY and blank and finish in ("length", "stop"):
        return []
    return [kit.text_of(kit.openai_checked(message, finish))]


def main():
    return "".join(kit.retry(output_items))


kit.run(main)
