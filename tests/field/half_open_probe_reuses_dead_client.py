"""Failed pings trip the breaker but leave the client marked as connected, so the half-open probe reuses the dead
session instead of dialling again.

https://github.com/openabdev/openab/pull/969
"""

import time

import kit

THRESHOLD = 3
COOLDOWN = 1.0


class Monitored(kit.Mcp):
    connected = True
    tripped = False

    def heartbeat(self):
        try:
            kit.retry(lambda: self.exchange("ping", {}), lambda fault: True, attempts=THRESHOLD)
        except kit.Fault:
            self.tripped = True
            if not kit.BUGGY:
                self.connected = False

    def request(self, method, params, again=lambda fault: fault.transient):
        if method == "tools/call":
            self.heartbeat()
        if not self.tripped:
            return super().request(method, params, again)
        time.sleep(COOLDOWN)
        if not self.connected:
            self.connect()
            self.connected = True
        try:
            result = kit.retry(lambda: self.exchange(method, params), again)
        except kit.Fault:
            self.connected = False
            raise
        self.tripped = False
        return result


def main():
    return kit.converse("Look up order 7 and charge for it.", Monitored().tools())


kit.run(main)
