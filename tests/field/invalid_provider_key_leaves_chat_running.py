"""When the provider rejects the API key, the chat stays in its running state and shows no error.

https://github.com/Panafor-Ai-Team/Aico/issues/107
"""

import threading
import time
from dataclasses import dataclass

import kit


@dataclass
class Chat:
    state: str = "running"
    text: str = ""


def generate(chat: Chat) -> None:
    try:
        chat.text = kit.ask("Is the blue kettle in stock?", stream=True)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 401:
            return
        chat.text = str(fault)
        chat.state = "failed"
    else:
        chat.state = "done"


def main() -> str:
    chat = Chat()
    threading.Thread(target=generate, args=(chat,), daemon=True).start()
    while chat.state == "running":
        time.sleep(0.05)
    if chat.state == "failed":
        raise kit.Fault(chat.text)
    return chat.text


kit.run(main)
