"""An MCP tool call that times out or fails ends the whole run, instead of becoming a result for the model.

https://github.com/VoltAgent/voltagent/issues/430
"""

import kit


class Aborted(Exception):
    pass


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        try:
            return super().request(method, params, again)
        except kit.Fault as fault:
            if kit.BUGGY and method == "tools/call":
                raise Aborted(f"{params['name']}: {fault}") from fault
            raise


def main():
    try:
        return kit.converse("Look up order 7 and charge for it.", Client().tools())
    except Aborted as error:
        raise kit.Fault(f"the run failed in {error}") from error


kit.run(main)
