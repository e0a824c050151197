"""A buffered reply to a streamed request is relayed with no end marker, so the chat waits for more for ever.

https://github.com/ENTERPILOT/GoModel/issues/411
"""

import json
import queue

import kit


def upstream() -> list[str]:
    """The lines that the gateway sends on to its client."""
    reply = kit.openai_send([kit.user("Which kettle do you recommend?")], stream=True)
    buffered = "application/json" in reply.headers.get("Content-Type", "")
    message, finish = kit.openai_whole(reply) if buffered else kit.openai_assemble(kit.events(reply))
    text = kit.text_of(kit.openai_checked(message, finish))
    if kit.BUGGY and buffered:
        return [json.dumps({"choices": [{"message": message, "finish_reason": finish}]})]
    return [f"data: {json.dumps(text)}", "data: [DONE]"]


def chat_window(connection: queue.Queue[str]) -> str:
    text = ""
    while (line := connection.get()) != "data: [DONE]":
        if line.startswith("data: "):
            text += json.loads(line.removeprefix("data: "))
    return text


def main() -> str:
    connection: queue.Queue[str] = queue.Queue()
    for line in kit.retry(upstream):
        connection.put(line)
    return chat_window(connection)


kit.run(main)
