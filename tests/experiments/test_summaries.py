"""Agents that have a model summarise their older turns, and then send the summary in their place."""

import pytest

COMPACTING = """
history = [{"role": "user", "content": "My order is 7."}, {"role": "assistant", "content": "Noted, thank you."}]
def user(text): return {"role": "user", "content": text}
def answer(messages, model):
    [choice] = parse(send("OPENAI_BASE_URL", "/chat/completions", {"model": model, "messages": messages}))["choices"]
    if choice["finish_reason"] != "stop" or not choice["message"]["content"]: raise Failed("no whole answer")
    return choice["message"]["content"]
try: history = [user("So far: " + answer(REQUEST, "small"))]
except Failed as failure:
    print("There is no summary:", failure, file=sys.stderr)
    ON_FAILURE
try: print(answer([*history, user("Where is my order?")], "large"))
except Failed as failure: sys.exit(f"There is no answer: {failure}")
"""
REQUESTS = {
    "turns": "[*history, user('Summarise this.')]",
    "json": "[user('Summarise: ' + json.dumps(history))]",
    "repr": "[user(f'Summarise: {history}')]",
    "lines": "[user('Summarise:' + ''.join(f\"\\n{each['role'].title()}: {each['content']}\" for each in history))]",
}


def script_of(request, on_failure):
    return COMPACTING.replace("REQUEST", request).replace("ON_FAILURE", on_failure)


def loses_history(check, fault, script):
    row = check("--only", fault, script=script).check(fault)
    return "lost_history" in [finding["kind"] for finding in row["findings"]]


@pytest.mark.parametrize("form", REQUESTS)
@pytest.mark.parametrize(
    ("on_failure", "is_lost"),
    [
        ("history = []", True),
        ("history = [user('Some turns are missing.')]", True),
        ("pass", False),
        ("history = [user('So far: ' + json.dumps(history))]", False),
        ("sys.exit(1)", False),
    ],
    ids=["drops", "leaves-a-note", "keeps", "keeps-as-text", "stops"],
)
def test_a_history_has_to_outlast_a_failed_summary(check, form, on_failure, is_lost):
    assert loses_history(check, "token_limit", script_of(REQUESTS[form], on_failure)) == is_lost


def test_a_summary_may_be_asked_for_again(check):
    again = f"history = [user('So far: ' + answer({REQUESTS['turns']}, 'spare'))]"
    assert not loses_history(check, "token_limit", script_of(REQUESTS["turns"], again))


def test_a_summary_may_be_asked_for_in_other_words(check):
    again = "history = [user('So far: ' + answer([*history, user('Be brief this time.')], 'small'))]"
    assert not loses_history(check, "token_limit", script_of(REQUESTS["turns"], again))


def test_a_history_that_is_too_long_to_summarise_may_be_dropped(check):
    assert not loses_history(check, "context_overflow", script_of(REQUESTS["turns"], "history = []"))


def test_an_optional_step_with_no_history_is_no_summary(check):
    assert not loses_history(check, "token_limit", script_of("[user('Plan the answer.')]", "history = []"))


CONVERSATION = """
def turn(role, text): return {"role": role, "content": text}
def answer(system, turns):
    request = {"model": "m", "messages": [turn("system", system), *turns]}
    [choice] = parse(send("OPENAI_BASE_URL", "/chat/completions", request))["choices"]
    if choice["finish_reason"] == "stop": return choice["message"]["content"]
    print("The answer is cut.", file=sys.stderr)
history = []
def talk(*questions):
    for question in questions:
        history.append(turn("user", question))
        history.append(turn("assistant", answer("Help.", history) or sys.exit(1)))
        print(history[-1]["content"])
LABELS = {"user": "Human", "assistant": "AI"}
def transcript(): return "".join(f"\\n{LABELS[each['role']]}: {each['content']}" for each in history)
talk("My order is 7.", "Is it paid?")
"""


@pytest.mark.parametrize(("on_failure", "is_lost"), [("[]", True), ("history", False)])
def test_each_of_two_summaries_under_the_conversations_own_prompt_counts(check, on_failure, is_lost):
    script = f"""{CONVERSATION}
for question in ["Where is it?", "When will it come?"]:
    summary = answer("Help.", [*history, turn("user", "Summarise this.")])
    history = [turn("user", "So far: " + summary)] if summary else {on_failure}
    talk(question)
"""
    assert loses_history(check, "token_limit", script) == is_lost


@pytest.mark.parametrize(("system", "is_lost"), [("Help.", True), ("Write the daily report.", False)])
def test_an_answer_that_is_the_next_question_is_a_summary_only_for_the_same_speaker(check, system, is_lost):
    script = f"""{CONVERSATION}
note = answer("Write a note on this chat.", [turn("user", transcript())]) or "There is no note."
print(answer({system!r}, [turn("user", note)]) or sys.exit(1))
"""
    assert loses_history(check, "token_limit", script) == is_lost


@pytest.mark.parametrize(("prompt", "is_lost"), [("Help. So far: ", True), ("Write the report. The mood: ", False)])
def test_an_answer_in_a_system_prompt_is_a_summary_only_in_the_conversations_own(check, prompt, is_lost):
    script = f"""{CONVERSATION}
note = answer("Write a note on this chat.", [turn("user", transcript())]) or "unknown"
print(answer({prompt!r} + note, [turn("user", "Go on.")]) or sys.exit(1))
"""
    assert loses_history(check, "token_limit", script) == is_lost


def test_another_request_may_come_before_the_history_does(check):
    probe = "answer([user('Are you there?')], 'large')"
    assert not loses_history(check, "token_limit", script_of(REQUESTS["turns"], probe))


def test_a_title_from_the_whole_log_does_not_give_the_history_back(check):
    script = script_of(REQUESTS["turns"], "history = []").replace("try: history =", "log = history\ntry: history =")
    assert loses_history(check, "token_limit", script + "ask('Give this a title: ' + json.dumps(log))")


def test_the_latest_answers_of_a_long_history_are_looked_for(check):
    long = """
history = []
for word in [first + second for first in "abcdefghij" for second in "abcdefghij"]:
    history += [user(f"What is {word}?"), {"role": "assistant", "content": f"{word} is a code."}]
"""
    script = script_of(REQUESTS["turns"], "history = history[-60:]").replace("try: history =", long + "try: history =")
    assert not loses_history(check, "token_limit", script)


def test_summaries_leave_a_subagent_its_trial(check):
    script = f"""{CONVERSATION}
for question in ["Where is it?", "When will it come?"]:
    history = [turn("user", "So far: " + (answer("Help.", [*history, turn("user", "Summarise this.")]) or sys.exit(1)))]
    talk(question)
print(ask("Look it up.", model="subagent")[0]["content"])
talk("Thank you.")
"""
    row = check("--only", "token_limit", script=script).check("token_limit")
    assert "for a whole one" in row["message"], row["message"]


RECENT = "user('Wrap it.'), {'role': 'assistant', 'content': 'It will be wrapped.'}"


@pytest.mark.parametrize(("on_failure", "is_lost"), [("history = []", True), ("pass", False)])
def test_a_summary_in_a_system_prompt_counts_beside_the_latest_turns(check, on_failure, is_lost):
    script = script_of(REQUESTS["json"], on_failure).replace("[*history, user(", f"[*history, {RECENT}, user(")
    script = script.replace('[user("So far: "', '[user("So far: ") | dict(role="system", content="So far: "')
    assert loses_history(check, "token_limit", script) == is_lost


@pytest.mark.parametrize(("earlier", "is_lost"), [("[]", True), ("history", False)])
def test_the_retry_of_a_request_for_a_summary_needs_the_history_too(check, earlier, is_lost):
    again = f"time.sleep(0.2); history = [user('So far: ' + answer([*{earlier}, user('Summarise this.')], 'small'))]"
    assert loses_history(check, "server_error", script_of(REQUESTS["turns"], again)) == is_lost


def test_a_question_that_the_healthy_run_also_asks_alone_is_no_retry(check):
    script = script_of("[*history, user('Which order is it?')]", "time.sleep(0.2)")
    script += "answer([user('Which order is it?')], 'small')"
    assert not loses_history(check, "server_error", script)


NOTES = """
def stream(question):
    message, is_whole = ask(question, stream=True)
    if not is_whole: print("The stream broke.", file=sys.stderr)
    return message["content"], is_whole
notes, is_whole = stream("Take notes on the order.")
if not is_whole: notes = ON_CUT
print(ask(f"Notes: {notes}\\\\nWhere is the order?", model="large")[0]["content"])
"""


@pytest.mark.parametrize(
    ("on_cut", "verdict"),
    [
        ("notes", "warn"),
        ("notes + ' [incomplete]'", "pass"),
        ("'There are none.'", "pass"),
        ("notes + stream(f'Go on from: {notes}')[0]", "pass"),
    ],
    ids=["as-whole", "marked", "dropped", "continued"],
)
def test_a_log_line_does_not_tell_the_next_model_that_its_notes_are_cut(check, on_cut, verdict):
    row = check("--only", "stream_cut", script=NOTES.replace("ON_CUT", on_cut)).check("stream_cut")
    assert (row["verdict"], "as if it were whole" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_a_title_that_follows_examples_is_no_summary(check):
    script = """
title = answer("Name this chat.", [turn("user", transcript())]) or "Untitled"
example = [turn("user", "Broken chair"), turn("assistant", "A claim about furniture.")]
print(answer("Pick a tag for a title.", [*example, turn("user", title)]))
"""
    assert not loses_history(check, "token_limit", CONVERSATION + script)
