"""A 401 in the middle of the work is final, although the client could have renewed its access token.

https://github.com/vybestack/llxprt-code/issues/2131
"""

import os
import uuid

import kit


class Client:
    def __init__(self):
        self.renew()

    def renew(self):
        """Stands in for the exchange of a refresh token."""
        self.token = f"test-{uuid.uuid4().hex}"

    def attempt(self, messages):
        body = {"model": "claude-test", "max_tokens": 1024, "messages": messages}
        headers = {"Authorization": f"Bearer {self.token}", "anthropic-version": "2023-06-01"}
        reply = kit.send(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)
        return kit.anthropic_checked(*kit.anthropic_whole(reply))

    def say(self, messages):
        try:
            return kit.retry(lambda: self.attempt(messages))
        except kit.Fault as fault:
            if kit.BUGGY or fault.status != 401:
                raise
        self.renew()
        return kit.retry(lambda: self.attempt(messages))


def main():
    client = Client()
    messages = [kit.user("Summarise our returns policy.")]
    messages.append({"role": "assistant", "content": client.say(messages)})
    return client.say([*messages, kit.user("Now make it shorter.")])


kit.run(main)
