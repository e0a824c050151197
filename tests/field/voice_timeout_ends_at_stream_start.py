"""The voice agent's timeout covers only the start of a stream, so one that then stalls leaves the caller in silence.

https://github.com/pipecat-ai/pipecat/issues/5804
"""

import json

import kit
import kit_responses

TERMINAL = ("response.completed", "response.incomplete", "response.failed")


def untimed_events(reply):
    """Once the stream has started, waits for each event for as long as it takes."""
    connection = reply.fp.raw._sock
    fields = []
    with reply:
        for raw in reply:
            line = raw.decode("utf-8-sig").rstrip("\r\n")
            if line.startswith("data:"):
                fields.append(line[5:])
            elif not line:
                data = "\n".join(fields)
                fields = []
                if not kit.is_keep_alive(data):
                    connection.settimeout(None)
                    yield data


def respond(utterance):
    reply = kit_responses.create(utterance, stream=True)
    stream = untimed_events(reply) if kit.BUGGY else kit.events(reply)
    for data in stream:
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            kit.reject_error({"error": event})
        if event["type"] in TERMINAL:
            return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended before the response did")


def main():
    speech = kit.retry(lambda: respond("When does the swimming lesson start?"))
    return f"Bot says: {speech}"


kit.run(main)
