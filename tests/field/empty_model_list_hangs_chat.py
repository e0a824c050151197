"""When no models are received, a message is still accepted and waits for ever with no reply and no error.

https://github.com/epam/ai-dial-chat/issues/151
"""

import os
import queue

import kit


def list_models():
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/models", headers={"Authorization": "Bearer test"})
    payload = kit.read_json(reply)
    kit.reject_error(payload)
    names = [model["id"] for model in payload["data"]]
    if not names and not kit.BUGGY:
        raise kit.Fault("the provider lists no models")
    return names


def load_models():
    try:
        return kit.retry(list_models)
    except kit.Fault:
        if kit.BUGGY:
            return []
        raise


def main():
    available = queue.Queue()
    for name in load_models():
        available.put(name)
    model = available.get()
    return kit.ask("Write a greeting for a new colleague.", model=model)


kit.run(main)
