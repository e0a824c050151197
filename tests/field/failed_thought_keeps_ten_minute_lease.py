"""An agent whose model call fails stays marked as thinking, with no error shown, until a ten-minute lease ends.

https://github.com/get-convex/ai-town/pull/2
"""

import threading

import kit

LEASE = 600.0
WAKINGS = 3


class Villager:
    def __init__(self):
        self.idle = threading.Event()
        self.line = None
        self.fault = None

    def think(self):
        try:
            self.line = kit.ask("Greet the shopkeeper and ask about the day's offers.")
        except kit.Fault as fault:
            if kit.BUGGY:
                return
            self.fault = fault
        self.idle.set()


def main():
    for _ in range(WAKINGS):
        villager = Villager()
        threading.Thread(target=villager.think, daemon=True).start()
        if villager.idle.wait(LEASE):
            if villager.fault:
                raise villager.fault
            return villager.line
    raise kit.Fault("the agent never finished thinking")


kit.run(main)
