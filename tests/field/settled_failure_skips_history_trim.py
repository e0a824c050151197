"""Retry trims the cached history only if the live store still has the conversation, which the failure has cleared, so
the prompt is sent twice.

https://github.com/theexperiencecompany/gaia/pull/1077
"""

import kit


class Chat:
    def __init__(self):
        self.cache = [kit.user("Hello."), {"role": "assistant", "content": "Hello, how can I help?"}]
        self.live = None

    def send(self, text):
        self.cache.append(kit.user(text))
        self.live = list(self.cache)
        try:
            answer = kit.text_of(kit.chat_once(self.live, stream=True))
        finally:
            self.live = None
        self.cache.append({"role": "assistant", "content": answer})
        return answer

    def prepare_retry(self, fault, attempt):
        kit.pause(fault, attempt)
        messages = self.live if kit.BUGGY else self.cache
        if messages:
            last_prompt = max(index for index, message in enumerate(messages) if message["role"] == "user")
            del self.cache[last_prompt:]


def main():
    chat = Chat()
    return kit.retry(lambda: chat.send("Plan my errands for tomorrow morning."), pause=chat.prepare_retry)


kit.run(main)
