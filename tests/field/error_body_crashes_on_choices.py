"""The client assumes that every 200 reply has choices, so an error object in the body crashes it with a KeyError."""

from kit import BUGGY, Fault, openai_checked, openai_send, read_json, reject_error, retry, run, text_of, user


def fetch(prompt):
    payload = read_json(openai_send([user(prompt)]))
    if not BUGGY:
        reject_error(payload)
        if not payload.get("choices"):
            raise Fault("the reply has no choices")
    for choice in payload.get("choices") or []:
        text_of(openai_checked(choice["message"], choice["finish_reason"]))
    return payload


def complete(prompt):
    return retry(lambda: fetch(prompt))["choices"][0]["message"]["content"]


def main():
    question = complete("Propose a research question about kettles.")
    plan = complete(f"Plan an experiment for this question: {question}")
    return complete(f"Write an abstract for this plan: {plan}")


run(main)
