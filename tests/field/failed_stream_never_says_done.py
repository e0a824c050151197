"""When the model's stream fails, the relay sends neither the error nor an end mark, and its reader waits for ever.

https://github.com/HKUDS/LightRAG/pull/712
"""

import json
import queue
import threading

import kit


def forwarded(stream, outbox):
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                if text := (choice.get("delta") or {}).get("content"):
                    outbox.put({"text": text})
        yield data


def relay(reply, outbox):
    try:
        with kit.as_faults():
            message, finish = kit.openai_assemble(forwarded(kit.events(reply), outbox))
    except kit.Fault as fault:
        if not kit.BUGGY:
            outbox.put({"done": True, "error": fault})
        return
    try:
        with kit.as_faults():
            kit.text_of(kit.openai_checked(message, finish))
    except kit.Fault as fault:
        outbox.put({"done": True, "error": fault})
    else:
        outbox.put({"done": True})


def main():
    reply = kit.retry(lambda: kit.openai_send([kit.user("Sum up the indexed documents.")], stream=True))
    outbox = queue.Queue()
    threading.Thread(target=relay, args=(reply, outbox), daemon=True).start()
    while not (item := outbox.get()).get("done"):
        print(item["text"], end="", flush=True)
    print()
    if item.get("error"):
        raise item["error"]


kit.run(main)
