"""Replies that hold only reasoning are retried as empty and end in an error, though the reasoning could be used.

https://github.com/NousResearch/hermes-agent/pull/3244
"""

import re
import sys

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, text_of, user

THINK = re.compile(r"<think>(.*?)(?:</think>|$)", re.DOTALL)


class NoVisibleTextError(Fault):
    def __init__(self, reasoning):
        super().__init__("max retries for empty content exceeded")
        self.reasoning = reasoning


def attempt():
    message, finish = openai_whole(openai_send([user("Which kettle is the better buy?")]))
    content = message.get("content") or ""
    visible = THINK.sub("", content).strip()
    if finish == "stop" and not (visible or message.get("refusal") or message.get("tool_calls")):
        reasoning = message.get("reasoning_content") or message.get("reasoning") or "".join(THINK.findall(content))
        raise NoVisibleTextError(reasoning.strip())
    return text_of(openai_checked({**message, "content": visible}, finish))


def main():
    try:
        return retry(attempt)
    except NoVisibleTextError as fault:
        if BUGGY or not fault.reasoning:
            raise
        print("warning: the model gave no visible text, so this is its reasoning", file=sys.stderr)
        return fault.reasoning


run(main)
