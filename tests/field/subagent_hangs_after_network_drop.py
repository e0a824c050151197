"""A subagent whose connection dies silently waits for ever and sends no new request."""

import math

from kit import (
    BUGGY,
    TIMEOUT,
    Tool,
    converse,
    events,
    openai_assemble,
    openai_checked,
    openai_send,
    retry,
    run,
    schema,
    text_of,
    user,
)


def subagent_turn(messages):
    reply = openai_send(messages, timeout=None if BUGGY else TIMEOUT, stream=True)
    stream = events(reply, patience=math.inf if BUGGY else TIMEOUT)
    return text_of(openai_checked(*openai_assemble(stream)))


def subagent(role):
    def delegate(arguments):
        messages = [user(f"You write {role} code. Your task: {arguments['task']}")]
        return retry(lambda: subagent_turn(messages))

    return Tool(f"{role}_subagent", f"Hand a task to the {role} subagent.", schema(task="string"), delegate)


def main():
    tools = [subagent("backend"), subagent("frontend")]
    return converse("Draft the backend and the frontend of a kettle shop.", tools, stream=True)


run(main)
