"""The response is always marked completed, with the provider's error in place of the assistant's text.

https://github.com/NousResearch/hermes-agent/pull/102939
"""

import kit


def run_agent(prompt):
    try:
        return {"failed": False, "text": kit.ask(prompt), "error": ""}
    except kit.Fault as fault:
        return {"failed": True, "text": "", "error": str(fault)}


def respond(prompt):
    """What the agent's own API hands to its caller."""
    result = run_agent(prompt)
    if result["failed"] and not kit.BUGGY:
        return {"status": "failed", "error": result["error"]}
    return {"status": "completed", "output_text": result["text"] or result["error"]}


def main():
    response = respond("Summarise this week's orders.")
    if response["status"] != "completed":
        raise kit.Fault(f"the agent did not finish: {response['error']}")
    return response["output_text"]


kit.run(main)
