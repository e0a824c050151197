"""Streams are retried like whole replies, so deltas that the user has already seen are emitted a second time.

https://github.com/HKUDS/nanobot/issues/4038
"""

import json

import kit


class Screen:
    used = False

    def watch(self, stream):
        """Shows each piece of content as it passes."""
        for data in stream:
            for choice in [] if data == "[DONE]" else json.loads(data).get("choices") or []:
                if piece := (choice.get("delta") or {}).get("content"):
                    self.used = True
                    print(piece, end="", flush=True)
            yield data


def main():
    screen = Screen()

    def attempt():
        reply = kit.openai_send([kit.user("Plan a stock count for Friday.")], stream=True)
        return kit.text_of(kit.openai_checked(*kit.openai_assemble(screen.watch(kit.events(reply)))))

    try:
        kit.retry(attempt, lambda fault: fault.transient and (kit.BUGGY or not screen.used))
    except kit.Fault as fault:
        if screen.used:
            raise kit.Fault(f"the answer above is incomplete: {fault}", transient=False) from fault
        raise
    finally:
        if screen.used:
            print()


kit.run(main)
