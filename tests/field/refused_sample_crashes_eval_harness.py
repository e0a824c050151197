"""The harness reads the first content block of each sample, so one refused reply ends it with a bare IndexError.

https://github.com/EleutherAI/lm-evaluation-harness/pull/3773
"""

import kit

SAMPLES = ["What is the capital of Peru?", "What is twelve times twelve?"]


def create(prompt):
    """One attempt at a message. Returns its content blocks."""
    payload = kit.read_json(kit.anthropic_send([kit.user(prompt)]))
    kit.reject_error(payload)
    blocks = list(payload["content"])
    if blocks or not kit.BUGGY:
        kit.anthropic_checked(joined(blocks), payload["stop_reason"])
    return blocks


def joined(blocks):
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def generate(sample):
    blocks = kit.retry(lambda: create(sample))
    return blocks[0]["text"] if kit.BUGGY else joined(blocks)


def main():
    generations = [generate(sample) for sample in SAMPLES]
    return "\n".join(f"{number}. {text}" for number, text in enumerate(generations, 1))


kit.run(main)
