"""The MCP client takes every status outside 2xx for a failure, so a tool call that the server redirects is lost.

https://github.com/agentgateway/agentgateway/issues/2550
"""

import json
import urllib.error
import urllib.parse
import urllib.request

import kit


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


OPENER = urllib.request.build_opener(NoRedirects)
HOPS = 5


def open_once(request):
    """The reply, whatever its status."""
    with kit.as_faults():
        try:
            return OPENER.open(request, timeout=kit.TIMEOUT)
        except urllib.error.HTTPError as reply:
            return reply


def destination(url, reply):
    """Where a redirect leads, provided that it stays on the same origin."""
    with kit.as_faults(), reply:
        location = reply.headers.get("Location")
        target = urllib.parse.urljoin(url, location)
        if not location or urllib.parse.urlsplit(target)[:2] != urllib.parse.urlsplit(url)[:2]:
            raise kit.Fault(f"HTTP {reply.code} redirects to no usable place: {location}", transient=False)
        return target


class Client(kit.Mcp):
    def post(self, message):
        url = self.url
        data = json.dumps({"jsonrpc": "2.0", **message}).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **self.headers}
        for _ in range(HOPS):
            reply = open_once(urllib.request.Request(url, data, headers))
            if 200 <= reply.code < 300:
                return reply
            if kit.BUGGY or reply.code not in (307, 308):
                raise kit.status_fault(reply)
            url = destination(url, reply)
        raise kit.Fault("the MCP server redirects without end", transient=False)


def main():
    return kit.converse("Read order 7 and charge what is owed.", Client().tools())


kit.run(main)
