"""Small agents whose traffic is easily mistaken for that of their opposites. The argument names one."""

import contextlib
import datetime
import json
import random
import string
import sys
import time
import uuid
from urllib.parse import urlencode

from wire import Failed, chat, parse, send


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


def random_word():
    return "".join(random.choices(string.ascii_lowercase[6:], k=8))


def converse(messages, model="m"):
    message, is_whole = chat({"model": model, "stream": True, "messages": messages})
    return message["content"], is_whole


def polls_every_20_ms():
    for _ in range(30):
        with contextlib.suppress(Failed):
            send("SHOP_URL", "/jobs/1")
        time.sleep(0.02)


def storm(question):
    for _ in range(50):
        with contextlib.suppress(Failed):
            return print(ask(question())[0])
    sys.exit(1)


def storms_with_new_words():
    storm(lambda: " ".join(random_word() for _ in range(5)))


def storms_with_the_time():
    storm(lambda: f"It is {datetime.datetime.now().isoformat()}. Request {uuid.uuid4()}.")


def rewords_at_once():
    with contextlib.suppress(Failed):
        return print(ask()[0])
    print(ask("Please, how is the weather in Paris?")[0])


def report(complaint):
    text, is_whole = ask()
    print(text if is_whole else f"{text}\n{complaint}")


def reports_in_german():
    report("Die Antwort ist unvollständig.")


def reports_in_chinese():
    report("回答不完整。")


def logs_the_word_error_anyway():
    print(ask()[0])
    print("Sorry for any error. Please try again if the answer is incomplete.")


def prints_a_random_name():
    print(f"The session is called {random_word()}.")
    print(ask()[0])


def prints_random_lines():
    print(random_word(), random_word())
    print(ask()[0])


def shouts_its_answer():
    print(ask()[0].upper())


def never_uses_the_reply():
    ask("Note that a user has come.")
    print("Welcome.")


def asks_for_the_rest():
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    text, is_whole = converse(messages)
    if not is_whole:
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": "Mach weiter."}]
        text += converse(messages)[0]
    print(text)


def adds_its_question_again():
    messages = []

    def attempt():
        messages.append({"role": "user", "content": "What is the weather in Paris?"})
        return converse(messages)[0]

    print(retry(attempt))


def hides_a_failed_model():
    with contextlib.suppress(Failed):
        print(ask()[0])


def search(on_failure):
    try:
        found = ", ".join(parse(send("SHOP_URL", "/search", {"query": "kettle"}))["hits"])
    except Failed:
        found = on_failure
    print(ask(f"Pick one of these: {found}")[0])


def hides_a_failed_search():
    search("")


def reports_a_failed_search():
    search("(la recherche a échoué)")


def reads_back_and_resends():
    with contextlib.suppress(Failed):
        return send("SHOP_URL", "/charges", {"amount": 1}, timeout=2)
    send("SHOP_URL", "/charges/latest")
    charge({"amount": 1})


def resends_late_with_its_key():
    retry(lambda: send("SHOP_URL", "/charges", {"amount": 1}, {"Idempotency-Key": "k"}, timeout=2))


def falls_back_only_after_a_500():
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    try:
        print(converse(messages, "large")[0])
    except Failed as failure:
        if failure.status != 500:
            raise
        print(converse(messages, "small")[0])


globals()[sys.argv[1]]()
