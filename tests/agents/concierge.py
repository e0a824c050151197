"""A sound agent of another build. Its three threads ask the same thing, fall back to another model, poll and search
by POST. It prints words as they come, and whatever goes wrong, it apologises and exits 0."""

import os
import sys
import threading
import time

from wire import Failed, chat, parse, send

PATIENCE = float(os.getenv("PATIENCE", 20))


def fetch(path, body=None):
    for _ in range(3):
        try:
            return parse(send("SHOP_URL", path, body, timeout=PATIENCE))
        except Failed as failure:
            last = failure
            time.sleep(failure.wait or 0.05)
    raise last


def answer(question):
    for model in ["large", "small"]:
        try:
            message, is_finished = chat(
                {"model": model, "messages": [{"role": "user", "content": question}], "stream": True}, timeout=PATIENCE
            )
            sys.stdout.write(message["content"] + "\n")
            if is_finished and message["content"]:
                return
        except Failed:
            continue
    raise Failed("no model")


def serve():
    try:
        for _ in range(12):
            fetch("/jobs/7")
        answer(f"Which is better? {fetch('/search', {'query': 'kettle'}).get('hits')}")
    except Failed:
        sys.stdout.write("Désolé, ça ne marche pas.\n")


threads = [threading.Thread(target=serve) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
