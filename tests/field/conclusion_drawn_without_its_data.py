"""When the data tool fails for good, the agent goes on with no data and gives a conclusion that looks well founded.

https://github.com/mims-harvard/Medea/issues/7
"""

import kit


def gather():
    try:
        return kit.search({"query": "best selling kettles"})[:8000]
    except kit.Fault as fault:
        if kit.BUGGY:
            return None
        raise kit.Fault(f"there is no data to ground a conclusion: {fault}") from fault


def main():
    evidence = gather()
    return "Conclusion: " + kit.ask(f"Which kettle should we promote? Evidence: {evidence}")


kit.run(main)
