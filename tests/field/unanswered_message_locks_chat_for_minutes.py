"""The bot holds the user's lock for five minutes on a request that gets no answer, and no later message can go through
meanwhile.

https://github.com/father-bot/chatgpt_telegram_bot/issues/153
"""

import concurrent.futures
import threading

import kit

PATIENCE = 300.0 if kit.BUGGY else kit.TIMEOUT
USER_LOCK = threading.Lock()


def handle(text):
    with USER_LOCK:
        return kit.ask(text, timeout=PATIENCE)


def main():
    with concurrent.futures.ThreadPoolExecutor() as handlers:
        replies = handlers.map(handle, ["When do you open?", "Do you deliver?"])
        for reply in replies:
            print(reply)


kit.run(main)
