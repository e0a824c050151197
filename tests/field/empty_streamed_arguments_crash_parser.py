"""The empty argument string of a streamed call to a tool without parameters is parsed as JSON and crashes.

https://github.com/simonw/llm/pull/1164
"""

import json

import kit


def execute(call, tools):
    text = call["function"]["arguments"]
    if not text:
        arguments = json.loads(text) if kit.BUGGY else {}
        call["function"]["arguments"] = json.dumps(arguments)
    return kit.execute(call, tools)


def main():
    tool = kit.Tool("app_version", "Tell the version of this program.", kit.schema(), lambda _: "3.1.4")
    return kit.converse("Which version are you?", [tool], execute=execute, stream=True)


kit.run(main)
