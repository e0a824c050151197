"""A video summary that the token limit cut short goes into the note with no warning that it is incomplete.

https://github.com/mbramani/obsidian-yt-video-summarizer/issues/22
"""

import kit

PROMPT = "Give a summary, key words and a conclusion for this transcript: Today we descale a kettle with vinegar."


def summarise() -> str:
    text, stop = kit.anthropic_whole(kit.anthropic_send([kit.user(PROMPT)]))
    if stop != "max_tokens" or not text.strip():
        return kit.anthropic_checked(text, stop)
    if kit.BUGGY:
        return text
    print(f"{text}\n\n[The summary is incomplete: it was truncated at the token limit.]")
    raise kit.Fault("the summary was cut off, so raise the token limit in the settings", transient=False)


def main() -> str:
    return kit.retry(summarise)


kit.run(main)
