"""On detecting a loop the agent halts and tells the user, without first telling the model that it is looping.

https://github.com/google-gemini/gemini-cli/issues/19958
"""

import kit


class LoopGuard:
    def __init__(self):
        self.turns = []
        self.steered = False

    def chat(self, messages, **options):
        if len(self.turns) >= 3 and self.turns[-1] == self.turns[-2] == self.turns[-3]:
            if kit.BUGGY or self.steered:
                raise kit.Fault("the model seems to be in a loop, so the run was halted", transient=False)
            self.steered = True
            messages.append(kit.user("You are repeating one call. Answer from the results that you have."))
        message = kit.chat(messages, **options)
        self.turns.append([call["function"] for call in message.get("tool_calls") or []])
        return message


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=LoopGuard().chat)


kit.run(main)
