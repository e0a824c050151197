"""Asks a model one question. It knows nothing of the proxy: the SDK reads OPENAI_BASE_URL."""

import argparse
import signal
import sys
import time

import openai


def ask(client: openai.OpenAI) -> bool:
    try:
        reply = client.chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": "What does order 4417 cost?"}]
        )
        print(reply.choices[0].message.content)
    # The SDK's own errors are not all: damaged JSON raises JSONDecodeError, and a missing field TypeError.
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=float, metavar="SECONDS", help="ask again and again")
    every = parser.parse_args().every
    if every is not None:
        # As a container's first process, it would otherwise ignore the request to stop.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    client = openai.OpenAI(timeout=10)
    succeeded = ask(client)
    while every is not None:
        time.sleep(every)
        ask(client)
    sys.exit(0 if succeeded else 1)


if __name__ == "__main__":
    main()
