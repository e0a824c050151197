"""Loading tools from several MCP servers fails as a whole when one is down, instead of returning the others' tools."""

from concurrent.futures import ThreadPoolExecutor

from kit import BUGGY, Fault, Mcp, converse, run

SERVERS = {"orders": ("MCP_URL", "get_order"), "billing": ("MCP2_URL", "charge")}


def load(variable, wanted):
    return [tool for tool in Mcp(variable).tools() if tool.name == wanted]


def main():
    with ThreadPoolExecutor() as pool:
        loads = {name: pool.submit(load, *config) for name, config in SERVERS.items()}
    tools = []
    notes = []
    for name, future in loads.items():
        try:
            tools += future.result()
        except Fault as fault:
            if BUGGY:
                raise
            notes.append(f"Warning: the {name} server is unavailable: {fault}")
    if not tools:
        raise Fault(" ".join(["no tools could be loaded.", *notes]), transient=False)
    answer = converse("\n".join(["Look up order 7 and charge the customer for it.", *notes]), tools)
    return "\n".join([answer, *notes])


run(main)
