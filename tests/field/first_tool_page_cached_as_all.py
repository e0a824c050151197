"""The first page of tools/list is kept as the whole list, so tools on later pages are never offered to the model.

https://github.com/agentscope-ai/agentscope/issues/2765
"""

import kit


class Client(kit.Mcp):
    def request(self, method, params, again=lambda fault: fault.transient):
        result = super().request(method, params, again)
        if kit.BUGGY and method == "tools/list":
            return {"tools": result.get("tools")}
        return result


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
