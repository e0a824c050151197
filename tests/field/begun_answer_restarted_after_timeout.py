"""A request that fails after its first tokens were spoken is retried from the start, so the listener hears them twice.

https://github.com/livekit/agents/pull/1298
"""

import kit


def speaking(stream, spoken):
    for data in stream:
        message, _ = kit.openai_assemble([data])
        if message["content"]:
            spoken.append(message["content"])
            print(message["content"], end="", flush=True)
        yield data


def main():
    spoken = []

    def attempt():
        reply = kit.openai_send([kit.user("Greet the caller and offer help.")], stream=True)
        kit.text_of(kit.openai_checked(*kit.openai_assemble(speaking(kit.events(reply), spoken))))

    try:
        kit.retry(attempt, lambda fault: fault.transient and (kit.BUGGY or not spoken))
    except kit.Fault as fault:
        if spoken:
            raise kit.Fault(f"the answer was interrupted and is incomplete: {fault}") from fault
        raise
    finally:
        if spoken:
            print()


kit.run(main)
