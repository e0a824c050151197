"""Agents that give one answer of a model to the next request: as a step's input, or as a chat's turn."""

import pytest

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
