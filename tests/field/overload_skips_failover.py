"""HTTP 529 does not move the router to its next model, so every retry goes to the overloaded one.

https://github.com/vava-nessa/free-coding-models/issues/148
"""

import kit

MODELS = ["gpt-test", "gpt-test-backup"]


def calls_for_failover(fault):
    if kit.BUGGY and fault.status:
        return fault.status in (429, 500, 502, 503)
    return fault.transient


def main():
    models = list(MODELS)

    def route():
        try:
            message = kit.chat_once([kit.user("Explain what a mutex is.")], model=models[0])
            return kit.text_of(message)
        except kit.Fault as fault:
            if calls_for_failover(fault):
                failed = models.pop(0)
                models.append(failed)
            raise

    return kit.retry(route)


kit.run(main)
