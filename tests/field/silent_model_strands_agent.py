"""No timeout or recovery applies to a model call, so the agent is stuck for as long as the API is silent.

https://github.com/Lingtai-AI/lingtai-kernel/issues/72
"""

from kit import BUGGY, GET_ORDER, TIMEOUT, chat, converse, run


def think(messages, **options):
    return chat(messages, timeout=None if BUGGY else TIMEOUT, **options)


def main():
    return converse("What is the state of order 7?", [GET_ORDER], chat=think)


run(main)
