"""A Cloudflare error in JSON form is not recognised, so the retry notice calls it an unexpected LLM API error.

https://github.com/letta-ai/letta-code/pull/2136
"""

import re
import sys

import kit

AS_PAGE = re.compile(r"<html.*cloudflare|error code:? 52\d", re.IGNORECASE | re.DOTALL)
AS_JSON = re.compile(r'"cloudflare_error"\s*:\s*true')


def is_edge_error(fault: kit.Fault) -> bool:
    patterns = [AS_PAGE] if kit.BUGGY else [AS_PAGE, AS_JSON]
    return fault.status >= 500 and any(pattern.search(fault.body) for pattern in patterns)


def notice(fault: kit.Fault) -> str:
    if is_edge_error(fault):
        return "Cloudflare transient error, retrying..."
    if fault.status == 429:
        return "Rate limited, retrying..."
    return "Unexpected downstream LLM API error, retrying..."


def pause(fault: kit.Fault, attempt: int) -> None:
    print(notice(fault), file=sys.stderr)
    kit.pause(fault, attempt)


def answer() -> str:
    return kit.text_of(kit.chat_once([kit.user("Suggest a name for this module.")], stream=True))


def main() -> str:
    return kit.retry(answer, pause=pause)


kit.run(main)
