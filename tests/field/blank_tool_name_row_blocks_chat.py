"""A streamed tool call with a blank name is written to the session database unchecked, which blocks all later messages.

https://github.com/charmbracelet/crush/issues/3070
"""

import json
import sqlite3
import sys

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


class Session:
    def __init__(self):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("create table messages (body text)")

    def save(self, message):
        self.database.execute("insert into messages values (?)", (json.dumps(message),))

    def history(self):
        rows = self.database.execute("select body from messages order by rowid")
        return [json.loads(body) for (body,) in rows]

    def complete(self):
        reply = kit.openai_send(self.history(), tools=[tool.offer() for tool in TOOLS], stream=True)
        message, finish = kit.openai_assemble(kit.events(reply))
        calls = message.get("tool_calls") or []
        if finish == "tool_calls" and any(not call["function"]["name"].strip() for call in calls):
            if kit.BUGGY:
                return message
            raise kit.Fault("a tool call has no name, please try again")
        return kit.openai_checked(message, finish)

    def send(self, prompt):
        self.save(kit.user(prompt))
        for _ in range(kit.TURNS):
            message = kit.retry(self.complete)
            self.save(message)
            if not message.get("tool_calls"):
                return message["content"]
            for call in message["tool_calls"]:
                self.save({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
        raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    session = Session()
    failure = None
    for prompt in ("Look up order 7 and find similar goods.", "Which is cheapest?"):
        try:
            print(session.send(prompt))
        except kit.Fault as fault:
            print(f"the message failed: {fault}", file=sys.stderr)
            failure = fault
    if failure:
        raise failure


kit.run(main)
