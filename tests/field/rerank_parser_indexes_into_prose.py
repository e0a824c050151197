"""The reranker takes any line with one comma for a choice, so a prose answer raises IndexError.

https://github.com/run-llama/llama_index/issues/11093
"""

import re

import kit

DOCUMENTS = ["Shipping takes three days.", "Returns are free for 30 days.", "We sell gift cards."]
LISTING = "\n".join(f"Document {number}: {text}" for number, text in enumerate(DOCUMENTS, 1))


def parse_line(line):
    fields = line.split(",")
    if len(fields) != 2:
        return None
    try:
        number = int(fields[0].split(":")[1])
    except (IndexError, ValueError):
        if kit.BUGGY:
            raise
        return None
    score = re.search(r"\d+", fields[1])
    if score is None:
        return None
    return number, float(score[0])


def rerank(answer):
    choices = [choice for line in answer.splitlines() if (choice := parse_line(line))]
    choices = [(number, score) for number, score in choices if 1 <= number <= len(DOCUMENTS)]
    if not choices:
        raise kit.Fault("the model's answer ranks no document")
    choices.sort(key=lambda choice: choice[1], reverse=True)
    return "\n".join(DOCUMENTS[number - 1] for number, _ in choices)


def main():
    prompt = f"{LISTING}\nQuestion: Can I return it?\nAnswer in lines like 'Doc: 1, Relevance: 7'."
    for attempt in range(kit.ATTEMPTS):
        answer = kit.ask(prompt)
        try:
            return rerank(answer)
        except kit.Fault as fault:
            if attempt == kit.ATTEMPTS - 1:
                raise
            prompt += f"\nYour last answer was unusable ({fault}). Keep to the format."


kit.run(main)
