"""Retrying a failed run goes through the normal send path, so each retry adds another copy of the user's turn to the
model's context.

https://github.com/nexu-io/open-design/pull/1664
"""

import kit


class Project:
    def __init__(self):
        self.history = []
        self.failed = False

    def run(self):
        self.failed = True
        reply = kit.anthropic_send(self.history)
        answer = kit.anthropic_checked(*kit.anthropic_whole(reply))
        self.failed = False
        self.history.append({"role": "assistant", "content": answer})
        return answer

    def send(self, text):
        self.history.append(kit.user(text))
        return self.run()

    def submit(self, text):
        """Sends the text, or presses Retry if its run has failed."""
        if self.failed and not kit.BUGGY:
            return self.run()
        return self.send(text)


def main():
    project = Project()
    return kit.retry(lambda: project.submit("Propose a layout for a bakery's landing page."))


kit.run(main)
