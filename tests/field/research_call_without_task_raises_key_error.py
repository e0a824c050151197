"""The research call's task argument is read without a check, so a call that lacks it crashes the run with a KeyError.

https://github.com/onyx-dot-app/onyx/issues/8463
"""

import json

import kit


def research(arguments):
    return kit.search({"query": arguments["task"]})


RESEARCH = kit.Tool("research_agent", "Research one task.", kit.schema(task="string"), research)


def execute(call, tools):
    if kit.BUGGY and call["function"]["name"] == RESEARCH.name:
        try:
            arguments = dict(json.loads(call["function"].get("arguments") or "{}"))
        except (TypeError, ValueError) as error:
            return f"Error: the arguments are not a JSON object: {error}"
        call["function"]["arguments"] = json.dumps({"task": arguments["task"]})
    return kit.execute(call, tools)


def main():
    return kit.converse("Research which kettles the shop sells.", [RESEARCH], execute=execute)


kit.run(main)
