"""A request that failed before any output is not retried, because a tool that was offered but not called has unknown
effects.

https://github.com/Astro-Han/pawwork/pull/914
"""

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]
EFFECTS = {"get_order": "read"}


def chat(messages, **options):
    def attempt():
        progress = []

        def watched(stream):
            for data in stream:
                progress.append(data)
                yield data

        try:
            stream = watched(kit.events(kit.openai_send(messages, **options)))
            return kit.openai_checked(*kit.openai_assemble(stream))
        except kit.Fault as fault:
            proven_safe = all(tool.name in EFFECTS for tool in TOOLS)
            if kit.BUGGY and fault.transient and not progress and not proven_safe:
                message = f"{fault}. A tool may have had side effects, so confirm before trying again."
                raise kit.Fault(message, transient=False) from fault
            raise

    return kit.retry(attempt)


def main():
    return kit.converse("Check order 7 and find a lamp to go with it.", TOOLS, chat=chat, stream=True)


kit.run(main)
