"""An interrupted job is resumed from a transcript that ends in a bare tool call, and nothing mends it, so each
resumption sends the same invalid history.

https://github.com/NousResearch/hermes-agent/pull/53236
"""

import sys

import kit

RESUMPTIONS = 3


class Interrupted(Exception):
    """The job's worker died inside a tool."""


def get_order(arguments):
    try:
        return kit.get_order(arguments)
    except kit.Fault as fault:
        raise Interrupted(str(fault)) from fault


TOOLS = [kit.Tool("get_order", kit.GET_ORDER.description, kit.GET_ORDER.schema, get_order)]


def work(transcript):
    for _ in range(kit.TURNS):
        message = kit.chat(transcript, tools=[tool.offer() for tool in TOOLS])
        transcript.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            transcript.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault("the job never ends", transient=False)


def close_bare_calls(transcript, reason):
    position = max(index for index, message in enumerate(transcript) if message.get("tool_calls"))
    answered = {message["tool_call_id"] for message in transcript[position + 1 :]}
    for call in transcript[position]["tool_calls"]:
        if call["id"] not in answered:
            transcript.append({"role": "tool", "tool_call_id": call["id"], "content": f"Error: {reason}"})


def main():
    transcript = [kit.user("Scheduled job: report on the state of order 7.")]
    for _ in range(RESUMPTIONS):
        try:
            return work(transcript)
        except Interrupted as reason:
            print(f"the job was interrupted and will resume: {reason}", file=sys.stderr)
            if not kit.BUGGY:
                close_bare_calls(transcript, reason)
    raise kit.Fault("the job is interrupted every time", transient=False)


kit.run(main)
