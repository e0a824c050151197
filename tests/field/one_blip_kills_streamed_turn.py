"""The streamed Anthropic call is made once, so a single transient failure kills the whole turn.

https://github.com/haileyok/victrola/pull/8
"""

import kit


def main():
    complete = kit.claude_once if kit.BUGGY else kit.claude
    return complete("Suggest three records for a rainy evening.", stream=True)


kit.run(main)
