"""An error in an agent's tool node stops the whole workflow instead of going back to the agent.

https://github.com/n8n-io/n8n/issues/24042
"""

import kit


class NodeError(Exception):
    pass


def search_node(arguments):
    try:
        return kit.search(arguments)
    except kit.Fault as fault:
        if kit.BUGGY:
            raise NodeError(f"the workflow stopped at the search node: {fault}") from fault
        raise


def main():
    tool = kit.Tool("search", "Search the web.", kit.schema(query="string"), search_node)
    return kit.converse("Find out who sells teapots.", [tool])


kit.run(main)
