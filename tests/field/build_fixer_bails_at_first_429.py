"""The build-fixing bot gives up at the first rate limit from the model, with no backoff or retry.

https://github.com/llvm/llvm-zorg/pull/811
"""

import kit
import kit_gemini


def attempt(prompt):
    candidate = kit_gemini.candidate_of(kit.read_json(kit_gemini.send("generateContent", prompt)))
    return kit_gemini.checked(kit_gemini.text_in(candidate), candidate.get("finishReason"))


def worth_repeating(fault):
    if kit.BUGGY and fault.status == 429:
        return False
    return fault.transient


def main():
    return kit.retry(
        lambda: attempt("The build lacks a dependency on //lib:support. How do I fix it?"), worth_repeating
    )


kit.run(main)
