"""An HTTP failure is raised as a generic error without its status, so the caller cannot tell what kind it was.

https://github.com/datarobot-oss/datarobot-genai/pull/357
"""

import kit

ADVICE = {401: "check the API token", 403: "ask for access to the deployment", 404: "check the deployment's id"}


def run_deployment(prompt):
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            raise kit.Fault(f"the request failed: {fault.body[:500]}") from None
        raise


def main():
    try:
        return run_deployment("Write two lines about our new kettle.")
    except kit.Fault as fault:
        if fault.status in ADVICE:
            raise kit.Fault(f"{fault} ({ADVICE[fault.status]})") from fault
        raise


kit.run(main)
