"""A subagent that gets HTTP 529 is not retried and reports completion with the error text as its result.

https://github.com/anthropics/claude-code/issues/41911
"""

from concurrent.futures import ThreadPoolExecutor

import kit

TOPICS = ["metadata", "speed", "accessibility"]


def worth_retrying(fault):
    if kit.BUGGY and fault.status == 529:
        return False
    return fault.transient


def subagent(topic):
    try:
        return kit.retry(lambda: kit.claude_once(f"Audit the {topic} of the site."), worth_retrying)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 529:
            return f"API Error: {fault}"
        raise


def main():
    with ThreadPoolExecutor(len(TOPICS)) as pool:
        results = list(pool.map(subagent, TOPICS))
    lines = [f"{topic} audit completed: {result}" for topic, result in zip(TOPICS, results, strict=True)]
    return "\n".join(lines)


kit.run(main)
