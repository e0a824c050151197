"""The sub-agent knows only JSON error replies, so an error page or plain-text error is reported as an unexpected
response type, without its status or text.

https://github.com/Skyzi000/open-webui-extensions/issues/11
"""

import json

import kit


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def completion(messages, **options):
    try:
        return kit.chat_once(messages, **options)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status and not is_json(fault.body):
            raise kit.Fault("Unexpected response type: <class 'PlainTextResponse'>", transient=False) from None
        raise


def chat(messages, **options):
    return kit.retry(lambda: completion(messages, **options))


def main():
    note = kit.converse("Search the catalogue for lamps and write a research note.", [kit.SEARCH], chat=chat)
    return kit.claude(f"Give the user the gist of the sub-agent's note:\n{note}")


kit.run(main)
