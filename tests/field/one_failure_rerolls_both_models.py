"""When one of two compared models fails, both answers are generated again and the good one is thrown away.

https://github.com/betagouv/ComparIA/issues/107
"""

import kit

MODELS = ("gpt-test", "gpt-test-mini")
QUESTION = "How should a shop word its returns policy?"


def main():
    answers = {}

    def round_of_answers():
        if kit.BUGGY:
            answers.clear()
        for model in MODELS:
            if model not in answers:
                answers[model] = kit.text_of(kit.chat_once([kit.user(QUESTION)], model=model))

    kit.retry(round_of_answers)
    return "\n".join(f"{model}: {answer}" for model, answer in answers.items())


kit.run(main)
