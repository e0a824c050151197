"""An overloaded_error that comes as a stream event is not counted as retryable, so it ends the conversation at once.

https://github.com/charmbracelet/crush/issues/960
"""

import kit


def should_retry(fault):
    came_as_event = not fault.status and fault.body
    if kit.BUGGY and came_as_event:
        return False
    return fault.transient


def main():
    try:
        return kit.retry(lambda: kit.claude_once("Explain what main.go does.", stream=True), should_retry)
    except kit.Fault as fault:
        raise kit.Fault(f"failed to process events: {fault}") from fault


kit.run(main)
