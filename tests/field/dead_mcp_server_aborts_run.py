"""An MCP server that dies or hangs in mid-session aborts the run, with no attempt to reconnect or to carry on."""

import sys

import kit_mcp
from kit import BUGGY, Fault, Mcp, converse, run


def hung(fault):
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), TimeoutError) or str(fault).endswith("stalled")


class StepFailed(Exception):
    pass


class Client(Mcp):
    healthy = True

    def exchange(self, method, params):
        if method != "tools/call":
            return super().exchange(method, params)
        if not self.healthy:
            try:
                self.connect()
            except Fault as fault:
                raise Fault(f"could not reconnect to the MCP server: {fault}", transient=False) from fault
            self.healthy = True
        try:
            return super().exchange(method, params)
        except Fault as fault:
            if kit_mcp.dropped(fault) or hung(fault):
                if BUGGY:
                    raise StepFailed(fault) from fault
                print(f"warning: lost the MCP server: {fault}", file=sys.stderr)
                self.healthy = False
            raise


def main():
    try:
        return converse("Look up order 7 and charge the customer for it.", Client().tools())
    except StepFailed as error:
        raise Fault(f"the step failed: {error}", transient=False) from error


run(main)
