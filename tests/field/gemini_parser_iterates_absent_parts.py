"""The parser loops over a Gemini candidate's parts without checking for them, and crashes when there are none.

https://github.com/inngest/agent-kit/pull/178
"""

import kit
import kit_gemini


class ParserCrash(Exception):
    """Carries an error in the parser past the kit's safety net, which the reported adapter did not have."""


def parse(candidate):
    if not kit.BUGGY:
        return kit_gemini.text_in(candidate)
    try:
        return "".join(part.get("text", "") for part in candidate["content"].get("parts") if not part.get("thought"))
    except (KeyError, TypeError) as error:
        raise ParserCrash(repr(error)) from error


def attempt():
    candidate = kit_gemini.candidate_of(kit_gemini.generate("Suggest a name for a tea shop."))
    if not candidate:
        raise kit.Fault("the reply has no candidate")
    return kit_gemini.checked(parse(candidate), candidate.get("finishReason"))


def main():
    return kit.retry(attempt)


kit.run(main)
