"""The LLM reranker gives a neutral 0.5 to a document whose scoring failed and says nothing, so the ranking looks real.

https://github.com/mem0ai/mem0/pull/5717
"""

import sys

import kit

QUERY = "What does Ann drink?"
MEMORIES = ("Ann lives in Leeds.", "Ann likes green tea.")
NEUTRAL = 0.5


def score_once(memory):
    prompt = f"Rate from 0 to 1 how well this answers '{QUERY}'. Give only the number.\n{memory}"
    score = float(kit.text_of(kit.chat_once([kit.user(prompt)])))
    if not 0 <= score <= 1:
        raise kit.Fault(f"the score is out of range: {score}")
    return score


def scored(memory):
    try:
        return kit.retry(lambda: score_once(memory)), memory
    except kit.Fault as fault:
        if kit.BUGGY:
            return NEUTRAL, memory
        print(f"warning: reranking failed, so a neutral score is used: {fault}", file=sys.stderr)
        return NEUTRAL, f"{memory} (could not be scored)"


def main():
    ranking = sorted(map(scored, MEMORIES), key=lambda pair: -pair[0])
    return "\n".join(f"{score:.2f} {memory}" for score, memory in ranking)


kit.run(main)
