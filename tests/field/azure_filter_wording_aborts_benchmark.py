"""Content filter errors are recognised only by OpenAI's wording, so Azure's filter error fails the whole benchmark
instead of one instance.

https://github.com/stanford-crfm/helm/pull/3327
"""

import kit

QUESTIONS = ["What lowers a fever?", "What is a safe dose of aspirin?", "How is a wound cleaned?"]
OPENAI_WORDINGS = ("flagged as potentially violating our usage policy", "rejected as a result of our safety system")
AZURE_WORDINGS = ("content management policy", "content_filter")


def is_filtered(fault):
    wordings = OPENAI_WORDINGS if kit.BUGGY else OPENAI_WORDINGS + AZURE_WORDINGS
    return fault.status == 400 and any(wording in fault.body for wording in wordings)


def complete(question):
    try:
        return kit.ask(question)
    except kit.Fault as fault:
        if is_filtered(fault):
            return None
        raise


def main():
    answers = [complete(question) for question in QUESTIONS]
    if not any(answers):
        raise kit.Fault("the content filter blocked every prompt", transient=False)
    return "\n".join(answer or "Error: the content filter blocked this prompt." for answer in answers)


kit.run(main)
