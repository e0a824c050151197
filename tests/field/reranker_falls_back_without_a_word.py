"""The reranker returns the original order on any exception and scores unparsed documents zero, with no sign that
reranking failed.

https://github.com/buildingjoshbetter/TrueMemory/issues/139
"""

import re

import kit

DOCUMENTS = ["Ana moved to Porto.", "Ana drinks green tea.", "Ana gave up coffee."]
LISTING = "\n".join(f"D{number}: {text}" for number, text in enumerate(DOCUMENTS, 1))
PROMPT = f"Score each for the query 'What does Ana drink?', one line each, like 'D1: 8'.\n{LISTING}"


def parse(text):
    pairs = re.findall(r"D(\d+)\s*:\s*(\d+)", text)
    return {int(number) - 1: int(score) for number, score in pairs}


def ordered(scores):
    positions = sorted(range(len(DOCUMENTS)), key=lambda position: -scores.get(position, 0))
    return [DOCUMENTS[position] for position in positions]


def every_score():
    scores = parse(kit.text_of(kit.chat_once([kit.user(PROMPT)])))
    if any(position not in scores for position in range(len(DOCUMENTS))):
        raise kit.Fault("the model did not score every document")
    return scores


def rerank():
    if not kit.BUGGY:
        return ordered(kit.retry(every_score))
    try:
        return ordered(parse(kit.ask(PROMPT)))
    except Exception:
        return DOCUMENTS


def main():
    return "Most relevant first:\n" + "\n".join(rerank())


kit.run(main)
