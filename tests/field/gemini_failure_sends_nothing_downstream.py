"""A failed Gemini call is only logged and yields no reply object, so later stages never learn that it failed.

https://github.com/zhayujie/CowAgent/pull/1816
"""

import sys

import kit
import kit_gemini


def bot_reply(question):
    try:
        return {"kind": "text", "content": kit.retry(lambda: kit_gemini.answer_in(kit_gemini.generate(question)))}
    except kit.Fault as fault:
        print(f"[gemini] {fault}", file=sys.stderr)
        if kit.BUGGY:
            return None
        return {"kind": "error", "content": str(fault)}


def main():
    reply = bot_reply("When does the shop open on Sundays?")
    if reply is None:
        return None
    if reply["kind"] == "error":
        raise kit.Fault(f"the bot could not answer: {reply['content']}")
    return reply["content"]


kit.run(main)
