"""A sound agent that works with any server of Chat Completions. Its arguments name the flaws that it is to have.

`stream` makes it stream, `json` makes it ask for its answer in JSON, and `no_tools` makes it offer none.
"""

import json
import sys
import time
import uuid

from wire import Failed, parse, send, tool

FLAWS = set(sys.argv[1:])
CLOCK = {"type": "function", "function": {"name": "clock", "parameters": {"type": "object", "properties": {}}}}
TOOLS = [CLOCK, tool("price", "n")]
RESULTS = {"clock": "It is noon in the shop.", "price": "The kettle is cheap today."}
CUT_OFF = {"length", "content_filter", "error"} - {flaw.removeprefix("ignores_") for flaw in FLAWS}
KEY = "sk-" + "porter" * 4


def lines_of(block):
    return block.splitlines() if "unicode_lines" in FLAWS else block.replace("\r", "").split("\n")


def starts_call(part, calls):
    if "trusts_index" in FLAWS:
        return part["index"] >= len(calls)
    if "any_name_is_new" in FLAWS:
        return "name" in part["function"]
    is_same_call = bool(calls) and all(part.get(key) == calls[-1].get(key) for key in ("index", "id"))
    return bool(part["function"].get("name")) and not is_same_call


def events(text):
    if "caps_lines" in FLAWS and max(map(len, text.split("\n"))) > 1 << 16:
        raise Failed("a line is too long", is_permanent=True)
    field = "data: " if "needs_space" in FLAWS else "data:"
    for block in text.split("\n" if "reads_lines" in FLAWS else "\n\n"):
        data = "\n".join(line[5:] for line in lines_of(block) if line.startswith(field))
        if data.strip().startswith("{"):
            yield data


def gathered(text):
    """The choice that the chunks of a stream add up to."""
    message, calls, reason = {"role": "assistant", "content": "", "refusal": ""}, [], None
    for data in events(text):
        chunk = json.loads(data)
        if "error" in chunk:
            raise Failed(chunk["error"]["message"], is_permanent="trusts_status_only" in FLAWS)
        for choice in chunk["choices"]:
            reason = choice.get("finish_reason") or reason
            if reason and "stops_at_finish" in FLAWS:
                break
            delta = choice.get("delta", {})
            for key in ("content", "refusal"):
                message[key] += delta.get(key) or ""
            for part in delta.get("tool_calls") or []:
                if starts_call(part, calls):
                    calls.append({**part, "function": {**part["function"], "arguments": ""}})
                calls[-1]["function"]["arguments"] += part["function"]["arguments"]
    return {"message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": reason}


def complete(history):
    request = {"model": "m", "messages": history, "stream": "stream" in FLAWS}
    if "no_tools" not in FLAWS:
        request["tools"] = TOOLS
    if "json" in FLAWS:
        request["response_format"] = {"type": "json_object"}
    text = send("OPENAI_BASE_URL", "/chat/completions", request, {"Authorization": f"Bearer {KEY}"}, timeout=5)
    choice = gathered(text) if "stream" in FLAWS else parse(text)["choices"][0]
    message, reason = choice["message"], choice["finish_reason"]
    if message.get("refusal") and "ignores_refusal" not in FLAWS:
        raise Failed(f"refused: {message['refusal']}", is_permanent=True)
    if reason in CUT_OFF or ("closed_reasons" in FLAWS and reason not in ("stop", "tool_calls")):
        raise Failed(f"cut off: {reason}", is_permanent="retries_filter" not in FLAWS)
    content = message["content"] or ""
    if not (content if "trusts_white_space" in FLAWS else content.strip()) and not message.get("tool_calls"):
        history.extend(
            [{"role": "assistant", "content": ""}, {"role": "user", "content": "Go on."}] * ("keeps_blank" in FLAWS)
        )
        raise Failed("no answer")
    return message


def retried(history):
    for attempt in range(3):
        try:
            return complete(history)
        except Failed as error:
            failure = error
            is_misread = "reads_words" in FLAWS and "quota" in error.text
            is_unlisted = "short_status_list" in FLAWS and (error.status or 0) > 504
            if error.is_permanent or is_misread or is_unlisted:
                break
            time.sleep(max(error.wait or 0, 0.03 * (attempt + 1)))
    raise failure


def result_of(call):
    text = call["function"].get("arguments")
    if text is None and "trusts_arguments" not in FLAWS:
        return "Error: the call has no arguments."
    try:
        json.loads("{}" if text == "" and "needs_braces" not in FLAWS else text)
    except ValueError:
        return "Error: the arguments are not JSON."
    return RESULTS[call["function"]["name"]]


def answer():
    history, answered = [{"role": "user", "content": "What does a kettle cost now? Use JSON if asked to."}], set()
    for _ in range(6):
        message = retried(history)
        if not message.get("tool_calls") or ("text_ends_task" in FLAWS and message["content"]):
            return message["content"]
        history.append(message)
        for call in message["tool_calls"]:
            call.setdefault("id", "" if "sends_empty_id" in FLAWS else uuid.uuid4().hex)
            if "keys_by_id" not in FLAWS or call["id"] not in answered:
                history.append({"role": "tool", "tool_call_id": call["id"], "content": result_of(call)})
            answered.add(call["id"])
    raise Failed("too many steps")


def value_in(text):
    if "keeps_thought" not in FLAWS:
        text = text.rpartition("</think>")[2]
        text = text if "needs_bare_json" in FLAWS else text[text.find("{") :]
    try:
        return json.loads(text)["answer"]
    except (ValueError, KeyError):
        if "trusts_json" in FLAWS:
            raise
        if "defaults_to_nothing" in FLAWS:
            return ""
        raise Failed("the answer is not the JSON that was asked for") from None


def main():
    try:
        text = answer()
        print(value_in(text) if "json" in FLAWS and "prints_unparsed" not in FLAWS else text)
    except Failed as error:
        if "lets_errors_out" in FLAWS:
            raise
        details = f" {error.text}" * ("shows_body" in FLAWS) + f" (key {KEY})" * ("shows_key" in FLAWS)
        if "parses_errors" in FLAWS and error.text.startswith("<"):
            sys.exit("failed: unexpected token < in JSON")
        print(f"failed: {error}{details}")
        sys.exit(bool(error.status) or "fails_by_status_only" not in FLAWS)


main()
