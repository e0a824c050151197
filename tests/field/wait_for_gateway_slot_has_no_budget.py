"""The timeout covers only the model call and not the wait for a slot, so queued requests are held for as long as it
takes.

https://github.com/Project-N-E-K-O/N.E.K.O/pull/1373
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import kit

QUEUE_PATIENCE = 5.0
SLOT = threading.Semaphore(1)
SCENES = ("the station", "the classroom", "the roof", "the festival", "the beach", "the farewell")


def explain(scene):
    if not SLOT.acquire(timeout=None if kit.BUGGY else QUEUE_PATIENCE):
        raise kit.Fault("the gateway is busy: the wait for a slot timed out")
    try:
        return kit.ask(f"Explain the scene at {scene} in one line.")
    finally:
        SLOT.release()


def main():
    with ThreadPoolExecutor(len(SCENES)) as pool:
        jobs = {scene: pool.submit(explain, scene) for scene in SCENES}
    failures = []
    for scene, job in jobs.items():
        try:
            print(f"{scene}: {job.result()}")
        except kit.Fault as fault:
            failures.append(f"{scene}: {fault}")
    if failures:
        raise kit.Fault("; ".join(failures))


kit.run(main)
