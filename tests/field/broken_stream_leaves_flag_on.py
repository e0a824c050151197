"""A stream that breaks leaves the client in streaming mode, so later plain calls no longer run tools.

https://github.com/kyegomez/swarms/pull/2306
"""

import kit


class Client:
    stream = False

    def run(self, messages, **options):
        """The events of the reply in streaming mode, and otherwise its message."""
        if self.stream:
            return kit.events(kit.openai_send(messages, stream=True, **options))
        return kit.chat_once(messages, **options)

    def streamed(self, prompt):
        before = self.stream
        self.stream = True
        try:
            message, finish = kit.openai_assemble(self.run([kit.user(prompt)]))
            self.stream = before
        finally:
            if not kit.BUGGY:
                self.stream = before
        return kit.text_of(kit.openai_checked(message, finish))

    def plain(self, messages, **options):
        reply = kit.retry(lambda: self.run(messages, **options))
        return reply if isinstance(reply, dict) else {"role": "assistant", "content": str(reply)}


def main():
    client = Client()
    print(kit.retry(lambda: client.streamed("Greet the customer.")))
    return kit.converse("Look up order 7.", [kit.GET_ORDER], chat=client.plain)


kit.run(main)
