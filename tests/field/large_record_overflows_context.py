"""A tool limits the number of records it loads but not their size, so one large record overflows the context.

https://github.com/Arize-ai/phoenix/issues/14293
"""

import kit

RECORDS = 5
LONGEST_RECORD = 1500


def load_examples(_):
    records = []
    for number in range(1, RECORDS + 1):
        record = kit.get_order({"order": number})
        if not kit.BUGGY and len(record) > LONGEST_RECORD:
            record = record[:LONGEST_RECORD] + " [truncated]"
        records.append(record)
    return "\n".join(records)


def execute(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
        return tool.action(arguments)
    except kit.Fault as fault:
        return f"Error: {fault}"


def main():
    tool = kit.Tool("load_examples", "Load a few orders as examples.", kit.schema(), load_examples)
    return kit.converse("What do our orders look like?", [tool], execute=execute)


kit.run(main)
