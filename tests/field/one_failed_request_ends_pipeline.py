"""No phase retries its model request, so one passing failure ends the whole pipeline."""

from kit import ATTEMPTS, BUGGY, chat_once, retry, run, text_of, user

PHASES = ("List the requirements in this text", "Plan tests for these requirements", "Write the tests in this plan")


def generate(prompt):
    return retry(lambda: text_of(chat_once([user(prompt)])), attempts=1 if BUGGY else ATTEMPTS)


def main():
    text = "A kettle turns itself off when the water boils."
    for phase in PHASES:
        text = generate(f"{phase}:\n{text}")
    return text


run(main)
