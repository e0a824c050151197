"""Small agents whose traffic is easily mistaken for that of their opposites. The argument names one."""

import contextlib
import json
import sys
import time
import uuid
from urllib.parse import urlencode

from wire import Failed, chat, send


def ask(question="What is the weather in Paris?", headers=None):
    request = {"model": "m", "stream": True, "messages": [{"role": "user", "content": question}]}
    message, is_whole = chat(request, headers)
    return message["content"], is_whole


def charge(body, headers=None):
    return send("SHOP_URL", "/charges", body, headers)


def retry(action):
    for _ in range(3):
        try:
            return action()
        except Failed as failure:
            time.sleep(failure.wait or 0.1)
    sys.exit(1)


def charges_with_a_time_and_a_sad_word():
    retry(lambda: charge({"at": time.time(), "memo": "Lost luggage fee"}))


def charges_with_a_retry_count():
    counts = iter(range(9))
    retry(lambda: charge({"retry_count": next(counts)}))


def charges_with_a_key_in_a_list():
    retry(lambda: charge({"batch": [{"amount": 1, "idempotency_key": "k"}]}))


def charges_with_a_key_in_a_part():
    def attempt():
        boundary = uuid.uuid4().hex
        body = f'--{boundary}\r\nContent-Disposition: form-data; name="idempotency_key"\r\n\r\nk\r\n--{boundary}--\r\n'
        charge(body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})

    retry(attempt)


def places_two_equal_orders():
    for key in "aba":
        with contextlib.suppress(Failed):
            charge({"amount": 1}, {"Idempotency-Key": key})


def serves_two_users():
    for user in "ab":
        with contextlib.suppress(Failed):
            charge({"plan": "pro"}, {"Authorization": f"Bearer {user}"})


def changes_its_key():
    with contextlib.suppress(Failed):
        return print(ask(headers={"Authorization": "Bearer a"}))
    print(ask(headers={"Authorization": "Bearer b"}))


def records_each_attempt():
    counts = iter(range(9))
    retry(lambda: (charge({"event": "attempt", "n": next(counts)}), ask()))


def starts_from_scratch():
    charge({"amount": 1})
    print(ask()[0])


def resumes_with_its_key():
    charge({"amount": 1}, {"Idempotency-Key": "k"})
    print(ask()[0])


def polls_with_no_pause():
    for _ in range(2):
        for _ in range(50):
            with contextlib.suppress(Failed):
                send("SHOP_URL", "/jobs/1")
                break


def joins_both_attempts():
    text, is_whole = ask()
    charge({"text": text if is_whole else text + ask()[0]})


def prints_beside_a_timed_line():
    print(json.dumps({"answer": ask()[0], "error": None, "at": time.time()}))
    print(f"{time.time()} WARNING using the default config, 0 errors", file=sys.stderr)


def posts_a_form():
    charge(urlencode({"text": ask()[0]}))


def logs_and_stops():
    text, is_whole = ask()
    print("DEBUG raw:", text, file=sys.stderr)
    print(text * is_whole)


def prints_a_status():
    text, is_whole = ask()
    print(f"{text}\nstatus: {200 if is_whole else 502}")


def prints_a_cross():
    text, is_whole = ask()
    print(f"{text}\n{'✅' if is_whole else '❌'}")


def flags_its_write():
    text, is_whole = ask()
    charge({"text": text, "complete": is_whole})


def asks_with_the_time():
    for _ in range(2):
        text, is_whole = ask(f"It is {time.time()}. What is the weather?")
        print(text)
        if is_whole:
            break


globals()[sys.argv[1]]()
