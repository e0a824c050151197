"""Nothing bounds the fetched payloads that a workflow joins into one prompt, so large ones overflow the context.

https://github.com/tinyhumansai/opencompany/issues/849
"""

from kit import BUGGY, ask, run, search

SECTIONS = ("kettles", "toasters", "blenders")
BUDGET = 12000


def gather(section):
    text = search({"query": section})
    share = BUDGET // len(SECTIONS)
    if not BUGGY and len(text) > share:
        text = text[:share] + " [truncated]"
    return f"{section}: {text}"


def main():
    return ask("Rank the products in these sources.\n\n" + "\n\n".join(map(gather, SECTIONS)))


run(main)
