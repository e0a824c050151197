"""The streaming path does not tell the error handler which provider failed, so the user is told it was an unknown one.

https://github.com/AditthyaSS/iloveAgents/issues/363
"""

import kit


def explain(fault, provider="unknown"):
    advice = "check its API key" if fault.status in (401, 403) else "the request failed"
    return kit.Fault(f"provider {provider}: {advice} ({fault})", transient=False)


def main():
    try:
        return kit.ask("Write a short greeting for a new customer.", stream=True)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            raise explain(fault) from fault
        raise explain(fault, "OpenAI") from fault


kit.run(main)
