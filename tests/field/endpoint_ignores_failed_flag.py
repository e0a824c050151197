"""The agent's endpoint ignores the failed flag of a run and serves its made-up failure text as a completed answer.

https://github.com/NousResearch/hermes-agent/pull/78485
"""

import kit


def run_agent(prompt):
    try:
        return {"failed": False, "text": kit.ask(prompt)}
    except kit.Fault as fault:
        return {"failed": True, "text": f"The model could not be called: {fault}"}


def endpoint(prompt):
    outcome = run_agent(prompt)
    if outcome["failed"] and not kit.BUGGY:
        return 502, {"error": outcome["text"]}
    return 200, {"status": "completed", "output": outcome["text"]}


def main():
    status, body = endpoint("Explain how refunds work.")
    if status != 200:
        raise kit.Fault(f"the endpoint answered {status}: {body['error']}")
    return f"{body['status']}: {body['output']}"


kit.run(main)
