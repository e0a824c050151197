"""The reply is unpacked outside the retry loop, so an error inside a 200 crashes the agent and is never retried.

https://github.com/SWE-agent/mini-swe-agent/pull/902
"""

import kit


def query():
    reply = kit.openai_send([kit.user("Which command lists the failing tests?")])
    return kit.read_json(reply)


def unpack(payload):
    choice = payload["choices"][0]
    message = kit.openai_checked(choice["message"], choice["finish_reason"])
    return kit.text_of(message)


def query_and_unpack():
    payload = query()
    kit.reject_error(payload)
    return unpack(payload)


def main():
    if kit.BUGGY:
        payload = kit.retry(query)
        return unpack(payload)
    return kit.retry(query_and_unpack)


kit.run(main)
