"""One timeout in a model step is neither retried nor skipped, and aborts the workflow even if the step is optional.

https://github.com/quanwangniuniu/marketing-simplified/pull/775
"""

import sys

import kit

TABLE = "campaign,spend,clicks\nspring,120,900\nsummer,80,350"


def timed_out(fault: kit.Fault) -> bool:
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), TimeoutError)


def worth_retrying(fault: kit.Fault) -> bool:
    if kit.BUGGY and timed_out(fault):
        return False
    return fault.transient


def step(prompt: str) -> str:
    return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), worth_retrying)


def optional_step(name: str, prompt: str, fallback: str) -> str:
    try:
        return step(prompt)
    except kit.Fault as fault:
        if kit.BUGGY or not timed_out(fault):
            raise
        print(f"warning: skipped {name}, which kept timing out: {fault}", file=sys.stderr)
        return fallback


def main() -> str:
    columns = optional_step("detect_columns", f"Say what each column means.\n{TABLE}", "as in the header")
    criteria = optional_step("generate_criteria", f"Suggest success criteria for columns: {columns}", "none")
    return step(f"Analyse this table.\n{TABLE}\nColumns: {columns}\nCriteria: {criteria}")


kit.run(main)
