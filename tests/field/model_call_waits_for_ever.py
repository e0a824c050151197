"""Model requests have no timeout, so a phase whose reply never comes hangs the pipeline."""

from kit import BUGGY, TIMEOUT, ask, run

PHASES = ("List the requirements in this text", "Write tests for these requirements")


def main():
    text = "A toaster stops heating when the bread pops up."
    for phase in PHASES:
        text = ask(f"{phase}:\n{text}", timeout=None if BUGGY else TIMEOUT)
    return text


run(main)
