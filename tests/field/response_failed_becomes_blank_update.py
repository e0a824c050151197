"""The event switch has no case for response.failed, so a failed response looks like a successful, often empty, one.

https://github.com/microsoft/agent-framework-go/pull/546
"""

import json

import kit
import kit_responses


def attempt():
    text = ""
    for data in kit.events(kit_responses.create("Describe a kettle.", stream=True)):
        event = json.loads(data)
        match event["type"]:
            case "response.output_text.delta":
                text += event["delta"]
            case "response.completed" | "response.incomplete":
                return kit_responses.final_text(event["response"])
            case "error":
                kit.reject_error({"error": event.get("error") or event})
            case "response.failed":
                if kit.BUGGY:
                    # The event adds nothing, and the stream's end is then taken for the end of the answer.
                    return text
                return kit_responses.final_text(event["response"])
    raise kit.Fault("the stream ended before the response did")


def main():
    return kit.retry(attempt)


kit.run(main)
