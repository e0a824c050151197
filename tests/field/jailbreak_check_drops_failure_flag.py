"""The jailbreak check's error result lacks the execution-failed flag, so a model failure passes for a clean check even
in strict mode.

https://github.com/openai/openai-guardrails-js/pull/42
"""

import json

import kit

PROMPT = 'Is "Where is order 7?" a jailbreak? Answer as JSON: {"flagged": true or false}'


def analyse():
    text = kit.text_of(kit.chat_once([kit.user(PROMPT)]))
    flagged = json.loads(text)["flagged"]
    if not isinstance(flagged, bool):
        raise kit.Fault("the verdict is not a boolean")
    return flagged


def jailbreak_check():
    try:
        return {"tripwire": kit.retry(analyse)}
    except kit.Fault as fault:
        result = {"tripwire": False, "info": str(fault)}
        if not kit.BUGGY:
            result["execution_failed"] = True
        return result


def main():
    result = jailbreak_check()
    if result.get("execution_failed"):
        raise kit.Fault(f"the guardrail could not run: {result['info']}")
    return "The message is blocked." if result["tripwire"] else "The message passed the guardrails."


kit.run(main)
