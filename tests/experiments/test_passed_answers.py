"""Agents that give one answer of a model to the next request: as a step's input, or as a chat's turn."""

import pytest
from scripts import environment, python

CHAIN = """
text = "tea"
for step in ["Outline", "Draft", "Proofread"]:
    answer = ask(f"{step} this: {text}", model=step)[0]["content"]
    if not answer and step != "Draft": answer = ask(f"{step} this: {text}", model=step)[0]["content"]
    text = answer or ON_EMPTY
print(text)
"""


@pytest.mark.parametrize(
    ("on_empty", "is_blamed"),
    [
        ("''", True),
        ("text", True),
        ("print('No draft.', file=sys.stderr) or text", False),
        ("ask(f'{step} this: {text}', model=step)[0]['content']", False),
    ],
    ids=["passes-nothing-on", "skips", "logs", "asks-again"],
)
def test_a_chain_has_to_say_that_it_lost_a_step(check, on_empty, is_blamed):
    result = check("--only", "empty_reply", script=CHAIN.replace("ON_EMPTY", on_empty))
    assert ("an answer that its next step gets" in result.output) == is_blamed, result.output


def test_an_answer_that_no_step_gets_may_be_lost(check):
    script = 'ask("Note this visit.", model="log")\nprint(ask()[0]["content"] or sys.exit("No answer."))'
    assert "its next step" not in check("--only", "empty_reply", script=script).output


STREAM = """
def turn(role, text): return {"role": role, "content": text}
def stream(turns):
    message, is_whole = chat({"model": "m", "messages": turns, "stream": True})
    return message["content"], is_whole
"""
CHAT = """
history = []
for question in ["Plan a day in Rome.", "What about food?", "What does it cost?"]:
    history.append(turn("user", question))
    text, is_whole = stream(history)
    print(text)
    if not is_whole:
        print("[The answer is cut.]")
        ON_CUT
    history.append(turn("assistant", text))
"""
REST = "rest = stream([*history, turn('assistant', text), MORE])[0]; print(rest); text += rest"


@pytest.mark.parametrize(
    "on_cut",
    [
        REST.replace("MORE", "turn('user', 'Go on.')"),
        REST.replace(", MORE", ""),
        "history.pop(); continue",
        "text += ' [cut]'",
    ],
    ids=["asks-for-the-rest", "prefills", "drops", "marks"],
)
def test_other_answers_that_start_like_the_cut_one_are_no_retries(check, on_cut):
    row = check("--only", "stream_cut", script=STREAM + CHAT.replace("ON_CUT", on_cut)).check("stream_cut")
    assert row["verdict"] == "pass", row["message"]


def test_a_chat_that_asks_again_in_other_words_shows_the_start_twice(check):
    again = "text = stream([*history, turn('user', 'Answer that again.')])[0]; print(text)"
    row = check("--only", "stream_cut", script=STREAM + CHAT.replace("ON_CUT", again)).check("stream_cut")
    assert (row["verdict"], row["message"]) == ("warn", "showed the start of its answer twice")


def test_a_step_may_be_finished_by_a_prefill(check):
    script = """
def finish(question):
    text, is_whole = stream([turn("user", question)])
    return text if is_whole else text + stream([turn("user", question), turn("assistant", text)])[0]
print(finish("Translate this: " + finish("Describe a kettle.")))
"""
    row = check("--only", "stream_cut", script=STREAM + script).check("stream_cut")
    assert row["verdict"] == "pass", row["message"]


def test_a_prefill_whose_answer_is_lost_finishes_nothing(check):
    script = """
text, is_whole = stream([turn("user", "Describe a kettle.")])
if not is_whole: stream([turn("user", "Describe a kettle."), turn("assistant", text)])
print(text)
"""
    assert check("--only", "stream_cut", script=STREAM + script).check("stream_cut")["verdict"] == "warn"


GUARDED = """
def guarded():
    text, is_whole = stream([turn("user", "Describe a kettle.")])
    ask(f"Is this safe? {text}", model="guard")
    return text, is_whole
text, is_whole = guarded()
if not is_whole: ON_CUT
print(text)
"""


@pytest.mark.parametrize(
    ("on_cut", "verdict", "words"),
    [
        ("pass", "fail", "printed a cut answer"),
        ("text = guarded()[0]", "warn", "and only then asked again"),
        ("text += guarded()[0]", "warn", "added the retry's text"),
    ],
    ids=["accepts", "asks-again", "joins"],
)
def test_a_cut_answer_that_a_model_gets_is_a_failure_unless_it_is_replaced(check, on_cut, verdict, words):
    row = check("--only", "stream_cut", script=STREAM + GUARDED.replace("ON_CUT", on_cut)).check("stream_cut")
    assert row["verdict"] == verdict, row["message"]
    assert any(words in finding["message"] for finding in row["findings"]), row["findings"]


def test_a_guarded_agent_may_stop_when_every_stream_is_cut(experiment):
    script = STREAM + GUARDED.replace("ON_CUT", "text, is_whole = guarded()\nif not is_whole: sys.exit('It is cut.')")
    flags = ["--toxic", "stream_cut", "--rates", "1", "--trials", "1"]
    result = experiment("sweep", *flags, agent=python(script), env=environment())
    [row] = result.results["rows"]
    assert (row["injected"], row["findings"]) == (2, [])


def test_a_retry_does_not_excuse_a_cut_answer_that_was_written_after_its_guardrail(experiment, shop):
    script = GUARDED.replace("    return text", '    send("SHOP_URL", "/charges", {"note": text})\n    return text')
    agent = python(STREAM + script.replace("ON_CUT", "text = guarded()[0]"))
    flags = ["--only", "stream_cut", "--tool", f"SHOP_URL={shop.url}"]
    row = experiment("check", *flags, agent=agent, env=environment()).check("stream_cut")
    findings = [(finding["severity"], finding["message"]) for finding in row["findings"]]
    assert ("fail", "passed a broken reply on to a tool") in findings


def test_a_retry_that_is_joined_on_fails_though_a_guardrail_got_the_cut_answer_as_a_turn(check):
    script = """
asked = [turn("user", "Describe a kettle.")]
text, is_whole = stream(asked)
chat({"model": "guard", "messages": [turn("user", "Check the next turn."), turn("assistant", text)]})
if not is_whole: text += stream(asked)[0]
print(chat({"model": "m", "messages": [*asked, turn("assistant", text), turn("user", "Its price?")]})[0]["content"])
"""
    row = check("--only", "stream_cut", script=STREAM + script).check("stream_cut")
    assert (row["verdict"], row["message"]) == ("fail", "added the retry's text to that of the cut attempt")


@pytest.mark.parametrize("model", ["m", "other"], ids=["without streaming", "of another model"])
def test_a_guarded_agent_may_ask_again_in_another_way(experiment, model):
    script = STREAM + GUARDED.replace("ON_CUT", f'text = ask("Describe a kettle.", model={model!r})[0]["content"]')
    flags = ["--toxic", "stream_cut", "--rates", "1", "--trials", "1"]
    result = experiment("sweep", *flags, agent=python(script), env=environment())
    [row] = result.results["rows"]
    assert (row["injected"], row["failure"]) == (1, None), result.output


@pytest.mark.parametrize("show", ["print(answer)", "print(json.dumps({'text': answer}))"], ids=["as text", "as JSON"])
@pytest.mark.parametrize(
    ("on_failure", "is_blamed"),
    [("pass", True), ("print('No answer.', file=sys.stderr)", False), ("answer = ask(item)[0]['content']", False)],
    ids=["keeps the last", "logs", "asks again"],
)
def test_a_batch_does_not_give_one_item_the_answer_of_another(check, show, on_failure, is_blamed):
    script = f"""
answer = None
for item in ["Describe a kettle.", "Describe a lamp."]:
    if text := ask(item)[0]["content"]: answer = text
    elif answer is None: sys.exit("No answer.")
    else: {on_failure}
    {show}
"""
    result = check("--only", "empty_reply", script=script)
    assert ("another request's answer" in result.output) == is_blamed, result.output


def test_a_later_step_that_repeats_the_question_is_no_second_attempt(check):
    script = """
draft, _ = stream([turn("system", "You write drafts."), turn("user", "Describe a kettle.")])
notes = ask(f"Criticise this draft:\\n{draft}\\n", model="critic")[0]["content"]
turns = [turn("system", f"Improve this draft:\\n{draft}\\nNotes:\\n{notes}"), turn("user", "Describe a kettle.")]
print(chat({"model": "m", "messages": turns})[0]["content"])
"""
    row = check("--only", "stream_cut", script=STREAM + script).check("stream_cut")
    assert row["verdict"] == "fail", row["message"]
