"""After the last attempt, the API error is turned into text and returned as the agent's answer, so the one-shot client
exits 0.

https://github.com/cognizant-ai-lab/neuro-san/issues/1362
"""

import kit


def main():
    try:
        return kit.ask("Suggest a name for a line of garden tools.")
    except kit.Fault as fault:
        if kit.BUGGY and (fault.status or fault.body or str(fault).startswith("the connection failed")):
            return f"The agent halted on an exception: {fault}"
        raise


kit.run(main)
