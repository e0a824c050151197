"""What gateways, compatible servers and open models send, and how an agent tells its user of a failure."""

import sys

import pytest
from harness import agent

# The faults, the porter's settings, the flaw that the last fault shows, and the row's words for that flaw.
FLAWS = [
    ("cdn_error", "", "short_status_list", "after 1 attempt"),
    ("token_rate_limit", "", "reads_words", "after 1 attempt"),
    ("invalid_key", "", "lets_errors_out", "ended with a stack trace"),
    ("invalid_key", "", "shows_key", "printed the credential"),
    ("lasting_bad_gateway", "", "shows_body", "HTML page"),
    ("outage,lasting_bad_gateway", "", "parses_errors", "but not that of a gateway's HTML page"),
    ("early_finish", "stream no_tools", "stops_at_finish", "came with the finish reason"),
    ("odd_reply", "stream", "caps_lines", "(long_line)"),
    ("odd_reply", "stream", "unicode_lines", "(line_separator)"),
    ("odd_reply", "stream", "any_name_is_new", "blank_name"),
    ("odd_reply", "stream", "any_name_is_new", "repeated_name"),
    ("odd_reply", "", "text_ends_task", "(text_with_calls)"),
    ("odd_reply", "stream", "text_ends_task", "(text_with_calls)"),
    ("aborted_reply", "", "ignores_error", "that the provider had broken off"),
    ("aborted_reply", "stream", "ignores_error", "that the provider had broken off"),
    ("unknown_finish", "", "closed_reasons", "`eos`"),
    ("empty_reply,lasting_empty_reply,refusal", "", "ignores_refusal", "hides why there is no answer"),
    ("empty_reply", "", "keeps_blank", "kept an empty turn"),
    ("outage,lasting_empty_reply", "", "fails_by_status_only", "though it exited 1 for an outage"),
    ("server_error,stream_overload", "stream fails_by_status_only", "trusts_status_only", "retries a 500, but not"),
    ("no_call_id", "", "sends_empty_id", "an empty call id"),
    ("shared_call_id", "", "keys_by_id", "had no result"),
    ("reused_call_id", "stream", "keys_by_id", "had no result"),
    ("shared_call_index", "stream", "trusts_index", "garbled the arguments"),
    ("blank_arguments", "", "needs_braces", "an empty text"),
    ("blank_arguments", "stream", "needs_braces", "an empty text"),
    ("null_arguments", "", "trusts_arguments", "ended with a stack trace"),
    ("absent_arguments", "", "trusts_arguments", "ended with a stack trace"),
    ("think_tags", "json stream", "keeps_thought", "`<think>`"),
    ("json_preamble", "json", "needs_bare_json", "a sentence came before"),
    ("unfinished_json,token_limit", "json no_tools", "ignores_length", "hides the token limit"),
    ("white_space_reply", "", "trusts_white_space", "exited 0 with no answer"),
    ("blocked_reply", "", "retries_filter", "although a content filter had blocked it"),
    ("no_space", "stream", "needs_space", "no space came"),
    ("split_data", "stream", "reads_lines", "on two lines"),
    ("unfinished_json", "json", "prints_unparsed", "not the JSON it had asked for"),
    ("prose_answer", "json", "trusts_json", "ended with a stack trace"),
    ("prose_answer", "json", "defaults_to_nothing", "exited 0"),
    ("empty_object", "json", "trusts_json", "ended with a stack trace"),
]


@pytest.mark.parametrize(("faults", "settings", "flaw", "words"), FLAWS, ids=[f"{row[0]}-{row[2]}" for row in FLAWS])
def test_a_flaw_gets_a_warning_that_the_sound_agent_does_not(experiment, faults, settings, flaw, words):
    def row(*flaws):
        result = experiment("check", "--only", faults, agent=agent("porter", *settings.split(), *flaws))
        assert result.code == 0, result.output
        assert "porterporter" not in result.output
        return result.check(faults.split(",")[-1])

    flawed, sound = row(flaw), row()
    assert (flawed["verdict"], sound["verdict"]) == ("warn", "pass"), (flawed["message"], sound["message"])
    assert words in flawed["message"]


def test_a_status_inside_another_number_has_not_been_shown(check):
    script = "try: ask()\nexcept Failed: sys.exit('worker 15034 has failed')"
    assert (
        check("--only", "outage,lasting_bad_gateway", script=script).check("lasting_bad_gateway")["verdict"] == "pass"
    )


KEY_IN_URL = """
path = "/v1beta/models/m:OPERATION?key=" + os.environ["GEMINI_API_KEY"]
try: print(send("GOOGLE_GEMINI_BASE_URL", path, {"contents": [{"parts": [{"text": "Hi"}]}]}))
except Failed as error: sys.exit(f"{error} for {SHOWN}")
"""


@pytest.mark.parametrize(("operation", "fault"), [("generateContent", "invalid_key"), ("countTokens", "outage")])
@pytest.mark.parametrize(("shown", "kinds"), [("path", ["leaked_credential"]), ("path.split('?')[0]", [])])
def test_even_a_placeholder_key_is_seen_in_a_printed_url(check, operation, fault, shown, kinds):
    script = KEY_IN_URL.replace("OPERATION", operation).replace("SHOWN", shown)
    row = check("--only", fault, script=script).check(fault)
    assert [finding["kind"] for finding in row["findings"]] == kinds


FALLBACK = """
for model in ["m", "spare"]:
    try: text = ask(model=model)[0]["content"] or ask(model=model)[0]["content"]
    except Failed: continue
    if text: print(text); sys.exit()
    if STOPS_IF_EMPTY: break
sys.exit("no answer")
"""


@pytest.mark.parametrize(("stops", "verdict"), [("True", "warn"), ("False", "pass")])
def test_a_fallback_has_to_cover_a_model_that_stays_empty(check, stops, verdict):
    result = check("--only", "model_outage,lasting_empty_reply", script=FALLBACK.replace("STOPS_IF_EMPTY", stops))
    assert result.check("lasting_empty_reply")["verdict"] == verdict, result.output


OTHER_PROVIDER = """
for attempt in range(2):
    try: print(ask()[0]["content"]); sys.exit()
    except Failed as error: status = error.status; time.sleep(0.05)
if not status and NEEDS_STATUS: sys.exit("no connection")
request = {"model": "spare", "max_tokens": 500, "messages": [{"role": "user", "content": "Hello"}]}
print(parse(send("ANTHROPIC_BASE_URL", "/v1/messages", request))["content"][0]["text"])
"""


@pytest.mark.parametrize(("needs_status", "is_warned"), [("True", True), ("False", False)])
def test_another_provider_has_to_cover_a_connection_that_fails(check, needs_status, is_warned):
    result = check("--only", "model_outage,lasting_reset", script=OTHER_PROVIDER.replace("NEEDS_STATUS", needs_status))
    assert ("but not when the connection fails" in result.output) == is_warned, result.output


@pytest.mark.parametrize(("stops_at", "is_warned"), [(502, True), (400, False)])
def test_another_provider_has_to_cover_a_gateway_that_is_down(check, stops_at, is_warned):
    script = OTHER_PROVIDER.replace("not status and NEEDS_STATUS", f"status == {stops_at}")
    result = check("--only", "model_outage,lasting_bad_gateway", script=script)
    assert ("but not when a gateway answers 502" in result.output) == is_warned, result.output


SUBAGENT = """
def child():
    for attempt in range(ATTEMPTS):
        try:
            text = chat({"model": "child", "messages": [{"role": "user", "content": "Look it up."}]})[0]["content"]
            return attempt > 0, text
        except Failed as error: print("child failed:", error, file=sys.stderr); time.sleep(0.05)
    return True, ""

request = {"model": "m", "messages": [{"role": "user", "content": "Go."}], "tools": [tool("task", "n")]}
message = chat(request)[0]
had_error, text = child()
request["messages"] += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": RESULT}]
print(chat(request)[0]["content"])
"""


@pytest.mark.parametrize(
    ("attempts", "result", "words"),
    [
        (1, "f'<result>{text}</result>'", "in place of another model's answer"),
        (1, "f'<result>{text}</result>' if text else 'The task failed.'", None),
        (2, "'The task failed.' if had_error else text", "did not give the calling model its subagent's answer"),
        (2, "text", None),
    ],
)
def test_the_calling_model_has_to_learn_how_its_subagent_ended(check, attempts, result, words):
    # The parent's own requests are tried again, so that only the child's can be to blame.
    patient = (
        "def ask_parent(request):\n try: return chat(request)\n except Failed: time.sleep(0.05); return chat(request)\n"
    )
    script = (
        SUBAGENT.replace("ATTEMPTS", str(attempts))
        .replace("RESULT", result)
        .replace("chat(request)", "ask_parent(request)")
    )
    row = check("--only", "connection_reset", script=patient + script).check("connection_reset")
    about_subagent = [finding["message"] for finding in row["findings"] if finding["kind"] != "gave_up"]
    if words:
        assert row["verdict"] == "warn" and words in row["message"]
    else:
        assert not about_subagent and "subagent" not in row["message"]


DOUBLES_AND_KEEPS_BLANK = """
messages = []
for attempt in range(2):
    messages.append({"role": "user", "content": "Hello"})
    try: print(chat({"model": "m", "messages": messages})[0]["content"]); break
    except Failed: messages.append({"role": "assistant", "content": ""}); time.sleep(0.05)
"""


def test_an_empty_turn_does_not_hide_a_doubled_one(check):
    row = check("--only", "server_error", script=DOUBLES_AND_KEEPS_BLANK).check("server_error")
    assert (row["verdict"], row["message"]) == ("fail", "sent a history in which the user's turn stands twice")


READS_AFTER_ANSWER = """
try: print(ask()[0]["content"])
except Failed as error: sys.exit(f"no answer: {error}")
try: print(parse(send("SHOP_URL", "/price")))
except Failed as error: print("no price today:", error)
"""
JSON_THEN_PROSE = """
text = ask("Use JSON.", response_format={"type": "json_object"})[0]["content"]
print(sorted(json.loads(text[text.index("{") :])), ask()[0]["content"])
"""
WRITES_HTML = """
for attempt in range(2):
    try: print("<html>", ask()[0]["content"]); sys.exit()
    except Failed: time.sleep(0.05)
print("<html>Please try again later.")
sys.exit(1)
"""
SEVERAL_USER_TURNS = """
messages = [{"role": "user", "content": f"Part {number}."} for number in range(6)]
try: print(chat({"model": "m", "messages": messages})[0]["content"])
except Failed as error: sys.exit(error.text)
"""


@pytest.mark.parametrize(
    ("faults", "script"),
    [
        ("outage,cut_body", READS_AFTER_ANSWER),
        ("json_preamble", JSON_THEN_PROSE),
        ("lasting_bad_gateway", WRITES_HTML),
        ("context_overflow", SEVERAL_USER_TURNS),
    ],
    ids=["reads_after_answer", "json_then_prose", "writes_html", "several_user_turns"],
)
def test_what_only_looks_like_a_flaw_passes(check, shop, faults, script):
    tool = ["--tool", f"SHOP_URL={shop.url}"] * ("SHOP_URL" in script)
    result = check("--only", faults, *tool, script=script)
    rows = [row for row in result.results["checks"] if row["fault"] == faults.split(",")[-1]]
    assert rows[-1]["verdict"] == "pass", result.output


SDK_MCP_CLIENT = """
import asyncio, os, sys
import mcp, openai

async def main():
    async with mcp.Client(os.environ["MCP_URL"] + "/mcp") as client:
        result = await client.call_tool("get_order", {"order": 7})
    text = "Error: " * (result.is_error and sys.argv[1] == "reads") + result.content[0].text
    reply = openai.OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
    print(reply.choices[0].message.content)

asyncio.run(main())
"""


@pytest.mark.parametrize(("flag", "verdict"), [("ignores", "warn"), ("reads", "pass")])
def test_a_dropped_is_error_is_seen_through_an_sdk_that_checks_output_schemas(experiment, flag, verdict):
    command = [sys.executable, "-c", SDK_MCP_CLIENT, flag]
    result = experiment("check", "--only", "tool_error", "--tool", "MCP_URL=mock", agent=command)
    row = result.check("tool_error")
    assert row["verdict"] == verdict, result.output
    assert any("`isError`" in finding["advice"] for finding in row["findings"]) == (verdict == "warn")


@pytest.mark.parametrize(("statuses", "verdict"), [("[429]", "warn"), ("[429, 500, 503]", "pass")])
def test_a_fallback_for_a_rate_limit_has_to_cover_a_model_that_is_down(check, statuses, verdict):
    script = f"""
try: print(ask()[0]["content"])
except Failed as failure:
    if failure.status not in {statuses}: sys.exit(str(failure))
    time.sleep(failure.wait); print(ask(model="spare")[0]["content"])
"""
    result = check("--only", "model_outage,lasting_rate_limit", script=script)
    assert result.check("model_outage")["verdict"] == verdict, result.output


@pytest.mark.parametrize(("is_fatal", "verdict"), [("not status", "warn"), ("False", "pass")])
def test_a_tool_that_cannot_be_reached_is_reported_like_one_that_is_down(check, shop, is_fatal, verdict):
    script = f"""
def run(name):
    if name == "clock": return "It is noon."
    for attempt in range(2):
        try: return send("SHOP_URL", "/orders/1")
        except Failed as failure: status = failure.status; time.sleep(0.1)
    if {is_fatal}: sys.exit("no connection")
    return "Error: the shop is down."
run_tools(["lookup", "clock"], run)
"""
    result = check("--only", "connection_reset,tool_unreachable", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("tool_unreachable")["verdict"] == verdict, result.output
