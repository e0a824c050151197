"""The loop detector takes the polling of an unfinished background job for a loop and ends the run.

https://github.com/docker/docker-agent/pull/2319
"""

import kit

REPEATS = 5
EXEMPT = () if kit.BUGGY else ("view_job",)
CALLS: list[tuple[str, str]] = []


def view_job(arguments: dict) -> str:
    return kit.retry(lambda: kit.shop_once(f"/jobs/{arguments['job']}", expect=("state",)))


def execute(call: dict, tools: list[kit.Tool]) -> str:
    name = call["function"]["name"]
    key = (name, str(call["function"].get("arguments")))
    CALLS.append(key)
    if name not in EXEMPT and CALLS[-REPEATS:] == [key] * REPEATS:
        raise kit.Fault(f"terminated: {REPEATS} identical calls to {name} in a row", transient=False)
    return kit.execute(call, tools)


def main() -> str:
    tool = kit.Tool("view_job", "See how a background job is doing.", kit.schema(job="integer"), view_job)
    return kit.converse("Wait for background job 7 and report its result.", [tool], execute=execute)


kit.run(main)
