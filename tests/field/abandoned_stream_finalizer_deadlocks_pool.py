"""A stream abandoned after an error is closed by the garbage collector while the shared pool's lock is held, so the
next model call deadlocks.

https://github.com/onyx-dot-app/onyx/pull/13295
"""

import gc
import threading

import kit


class Pool:
    def __init__(self):
        self.lock = threading.Lock()
        self.in_use = 0

    def acquire(self):
        with self.lock:
            # The periodic collection may run at any allocation. It is pinned here to keep runs alike.
            gc.collect()
            self.in_use += 1

    def release(self):
        with self.lock:
            self.in_use -= 1


class Stream:
    def __init__(self, pool, reply):
        self.pool = pool
        self.reply = reply
        self.closed = False
        self.on_done = self.close  # A reference cycle, as in the real wrapper.

    def read(self):
        text, stop = kit.anthropic_assemble(kit.events(self.reply))
        self.on_done()
        return kit.anthropic_checked(text, stop)

    def close(self):
        if not self.closed:
            self.closed = True
            self.reply.close()
            self.pool.release()

    def __del__(self):
        self.close()


SHARED = Pool()


def complete(prompt):
    pool = SHARED if kit.BUGGY else Pool()
    pool.acquire()
    try:
        reply = kit.anthropic_send([kit.user(prompt)], stream=True)
    except kit.Fault:
        pool.release()
        raise
    return Stream(pool, reply).read()


def main():
    gc.disable()
    return kit.retry(lambda: complete("Summarise the shipping policy for a new colleague."))


kit.run(main)
