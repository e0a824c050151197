"""A judge reply with no readable score line gets a default of 3, which is the pass mark, so it silently counts as a
pass.

https://github.com/headroomlabs-ai/headroom/pull/1892
"""

import re

import kit

PROMPT = 'Does "It ships Monday" match the truth "Monday"? Give "Reasoning: <text>", then a line "Score: <1-5>".'
PASS_MARK = 3.0


def judge_text():
    if kit.BUGGY:
        message, _ = kit.openai_whole(kit.openai_send([kit.user(PROMPT)]))
        return message.get("content") or ""
    return kit.text_of(kit.chat_once([kit.user(PROMPT)]))


def judge():
    text = judge_text()
    if line := re.search(r"^Score:\s*([1-5](?:\.\d+)?)\s*$", text, re.MULTILINE):
        return float(line[1])
    if kit.BUGGY:
        return 3.0
    raise kit.Fault(f"the judge gave no score: {text[:200]}")


def main():
    score = kit.retry(judge)
    verdict = "pass" if score >= PASS_MARK else "fail"
    return f"Verdict: {verdict} (score {score})"


kit.run(main)
