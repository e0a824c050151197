"""The tool listing reads the result without checking for an error, so it crashes on a null and loses the message.

https://github.com/langchain4j/langchain4j/issues/6071
"""

import kit


class Client(kit.Mcp):
    def raw_exchange(self, method, params):
        self.last_id += 1
        reply = self.post({"id": self.last_id, "method": method, "params": params})
        return self.response(reply, self.last_id)

    def exchange(self, method, params):
        if kit.BUGGY and method == "tools/list":
            return self.raw_exchange(method, params)
        return super().exchange(method, params)

    def request(self, method, params, again=lambda fault: fault.transient):
        answer = super().request(method, params, again)
        if kit.BUGGY and method == "tools/list":
            result = answer.get("result")
            return {"tools": result.get("tools"), "nextCursor": result.get("nextCursor")}
        return answer


def main():
    return kit.converse("Look up order 7 and charge for it.", Client().tools())


kit.run(main)
