"""The headless adapter overlooks the inner loop's model-error ending and reports a success with an empty result.

https://github.com/agentforce314/clawcodex/pull/250
"""

import json
import re

import kit

SIZE_LIMIT = re.compile(r"prompt is too long|cut off: (max_tokens|model_context_window_exceeded)")


def query(prompt):
    """The inner loop. Returns why it ended, its text and its error."""
    try:
        return "completed", kit.claude(prompt, stream=True), None
    except kit.Fault as fault:
        if SIZE_LIMIT.search(str(fault)):
            return "size_limit", "", fault
        if str(fault) == "the answer was cut off: refusal":
            return "refused", "", fault
        return "model_error", "", fault


def main():
    reason, text, error = query("Suggest a fix for an off-by-one error in a paging loop.")
    failures = ("size_limit", "refused") if kit.BUGGY else ("size_limit", "refused", "model_error")
    if reason in failures:
        raise error
    return json.dumps({"outcome": "success", "turns": 1 if text else 0, "answer": text}, ensure_ascii=False)


kit.run(main)
