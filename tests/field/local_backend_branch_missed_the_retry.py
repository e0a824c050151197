"""Only the hosted branch of generate() retries, so one dropped connection on the local branch kills a run of several
prompts.

https://github.com/petar-djukic/writing-skills/issues/149
"""

import kit

PROMPTS = ["Draft an opening line.", "Draft a middle line.", "Draft a closing line."]


def local_once(prompt):
    return kit.text_of(kit.chat_once([kit.user(prompt)]))


def generate(prompt, backend):
    if backend == "hosted":
        return kit.claude(prompt)
    if kit.BUGGY:
        return local_once(prompt)
    return kit.retry(lambda: local_once(prompt))


def main():
    return "\n".join(generate(prompt, "local") for prompt in PROMPTS)


kit.run(main)
