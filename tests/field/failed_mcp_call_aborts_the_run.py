"""A failed MCP call raises an exception that ends the run, so the model never gets to deal with the failure.

https://github.com/openai/openai-agents-python/pull/1945
"""

import kit


class AgentError(Exception):
    pass


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        try:
            return super().request(method, params, again)
        except kit.Fault as fault:
            if kit.BUGGY and method == "tools/call":
                raise AgentError(f"could not run {params['name']}: {fault}") from fault
            raise


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
