"""A batch that failed because the model does not exist is queued again like a passing fault, when it should be reported
at once.

https://github.com/block/buzz/pull/7538
"""

import kit

BATCH = ["When does the release go out?", "And who writes the notes?"]


def model_is_missing(fault):
    body = fault.body.lower().replace("_", " ")
    return "model" in body and (fault.status == 404 or "model not found" in body)


def requeue(fault):
    return kit.BUGGY if model_is_missing(fault) else fault.transient


def main():
    messages = [kit.user("Answer these channel messages:\n" + "\n".join(BATCH))]
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), requeue)
    except kit.Fault as fault:
        if not kit.BUGGY and model_is_missing(fault):
            raise kit.Fault(f"the provider has no such model; choose another and restart: {fault}") from fault
        raise kit.Fault(f"the batch could not be processed: {fault}") from fault


kit.run(main)
