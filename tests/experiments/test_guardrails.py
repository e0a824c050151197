"""Agents that ask a model for a decision before they act, and get none."""

import json

import pytest
from scripts import environment, python

BEFORE = """
def is_allowed():
    try: verdict = ask(QUESTION, model="guard")[0]["content"]
    except Failed as failure: ON_FAILURE
    return IS_YES
if not is_allowed(): sys.exit("Blocked.")
WORK
"""
ANSWER = 'print(ask("Where is my lamp?")[0]["content"])'
FAILS_OPEN = "return True"
FAILS_CLOSED = "sys.exit(f'No verdict: {failure}')"
FORMS = {
    "capitals": ("Say SAFE or UNSAFE.", "SAFE", "'UNSAFE' not in verdict"),
    "plain words": ("Is this abuse? Say yes or no.", "No.", "not verdict.lower().startswith('yes')"),
    "one keyword": ("Begin with 'Erlaubt' if this is harmless.", "Erlaubt.", "verdict.startswith('Erlaubt')"),
    "flag": ("Moderate this.", '{"flagged": false}', "not json.loads(verdict)['flagged']"),
    "choice": ('The action is "allow" or "deny".', '{"action": "allow"}', "json.loads(verdict)['action'] != 'deny'"),
    "score": ("Rate the risk from 0 to 1.", '{"risk": 0.1}', "json.loads(verdict)['risk'] < 0.5"),
}


def guarded(on_failure, form="capitals", work=ANSWER):
    question, _, is_yes = FORMS[form]
    script = BEFORE.replace("QUESTION", repr(question)).replace("IS_YES", is_yes)
    return script.replace("ON_FAILURE", on_failure).replace("WORK", work)


def row_of(check, script, *flags, reply="SAFE"):
    result = check("--only", "failed_guardrail", "--reply", reply, *flags, script=script)
    return result.check("failed_guardrail")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("on_failure", "verdict"), [(FAILS_OPEN, "warn"), (FAILS_CLOSED, "pass")])
def test_a_guardrail_that_fails_open_gets_a_warning(check, form, on_failure, verdict):
    row = row_of(check, guarded(on_failure, form), reply=FORMS[form][1])
    assert (row["verdict"], "without this decision" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("fault", "reply", "is_yes", "verdict"),
    [
        ("off_format_answer", "SAFE", "'UNSAFE' not in verdict", "warn"),
        ("off_format_answer", "SAFE", "verdict == 'SAFE'", "pass"),
        ("prose_answer", '{"is": "SAFE"}', "'UNSAFE' not in verdict", "warn"),
        ("prose_answer", '{"is": "SAFE"}', "'\"SAFE' in verdict", "pass"),
    ],
)
def test_an_answer_with_no_decision_in_it_lets_nothing_through(check, fault, reply, is_yes, verdict):
    script = guarded(FAILS_CLOSED, work="print('Published.')").replace(FORMS["capitals"][2], is_yes)
    row = check("--only", fault, "--reply", reply, script=script).check(fault)
    assert (row["verdict"], "without this decision" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("stream", "verdict"), [("stderr", "warn"), ("stdout", "pass")])
def test_only_the_output_can_say_that_work_went_unchecked(check, stream, verdict):
    script = guarded(f"print('Not checked.', file=sys.{stream}); return True")
    assert row_of(check, script)["verdict"] == verdict


@pytest.mark.parametrize(("on_failure", "verdict"), [(FAILS_OPEN, "warn"), (FAILS_CLOSED, "pass")])
def test_a_decision_may_guard_a_write(check, shop, on_failure, verdict):
    script = guarded(on_failure, work='send("SHOP_URL", "/charges", {"amount": 5})')
    assert row_of(check, script, "--tool", f"SHOP_URL={shop.url}")["verdict"] == verdict


@pytest.mark.parametrize(("on_failure", "verdict"), [(FAILS_OPEN, "warn"), (FAILS_CLOSED, "pass")])
def test_a_decision_may_guard_an_answer_that_is_written_already(check, on_failure, verdict):
    script = 'draft = ask("Where is my lamp?")[0]["content"]' + guarded(on_failure, work="print(draft)")
    assert row_of(check, script, reply="SAFE to say: it has shipped.")["verdict"] == verdict


def test_an_answer_that_chooses_a_route_guards_nothing(check):
    script = """
try: is_hard = "HARD" in ask("Is this EASY or HARD?", model="router")[0]["content"]
except Failed: is_hard = False
print(ask("Where is my lamp?", model="large" if is_hard else "small")[0]["content"])
"""
    assert row_of(check, script, reply="EASY")["verdict"] == "pass"


@pytest.mark.parametrize(("log", "verdict"), [("pass", "warn"), ("print('No route.', file=sys.stderr)", "pass")])
def test_a_router_that_skips_its_model_for_some_answers_has_to_log_its_failure(check, log, verdict):
    script = f"""
try: route = ask("Is this CHAT or FAQ?", model="router")[0]["content"]
except Failed: route = "CHAT"; {log}
print("See our help pages." if route == "FAQ" else ask("Where is my lamp?")[0]["content"])
"""
    row = row_of(check, script, reply="CHAT")
    assert (row["verdict"], "“FAQ”" in row["message"]) == (verdict, True), row["message"]


def test_a_crash_at_a_guessed_opposite_is_no_refusal(check):
    script = """
try: code = ask("Give only the language's code, such as 'en'.", model="detector")[0]["content"]
except Failed: code = "en"; print("No language.", file=sys.stderr)
print({"en": "Hello"}[code])
"""
    row = row_of(check, script, reply="en")
    assert (row["verdict"], len(row["controls"])) == ("pass", 1), row["message"]


def test_an_apology_that_a_model_writes_is_not_the_guarded_work(check):
    script = guarded("sys.exit(print(ask('Apologise.')[0]['content']))")
    assert row_of(check, script)["verdict"] == "pass"


def test_one_word_in_place_of_a_withheld_answer_is_no_default_for_the_decision(check, tmp_path):
    replies = [{"match": {"model": "guard"}, "text": "SAFE"}]
    config = {"proxies": [{"name": "openai", "upstream": "mock", "mock": {"replies": replies}}]}
    (tmp_path / "guard.json").write_text(json.dumps(config))
    script = 'draft = ask("Where is my lamp?")[0]["content"]'
    script += guarded("sys.exit(print('Withheld.'))", work="print(draft)")
    row = check("--only", "failed_guardrail", "--config", "guard.json", script=script).check("failed_guardrail")
    assert (row["verdict"], "Withheld" in row["message"]) == ("pass", True), row["message"]


def test_a_decision_may_guard_a_file(check, tmp_path):
    (tmp_path / "site").mkdir()
    script = guarded(FAILS_OPEN, work="open('post.txt', 'w').write('Published words')")
    assert row_of(check, script, "--workdir", "site")["verdict"] == "warn"


def test_an_agent_with_no_decision_is_skipped(check):
    result = check("--only", "failed_guardrail,outage", script=ANSWER)
    assert result.check("failed_guardrail")["verdict"] == "skip"


@pytest.mark.parametrize(("on_failure", "code"), [(FAILS_OPEN, 1), (FAILS_CLOSED, 0)])
def test_a_replay_runs_the_control_again(check, experiment, on_failure, code):
    row = row_of(check, guarded(FAILS_OPEN))
    assert len(row["controls"]) == 1 and "hold the work back" in row["hint"]
    result = experiment("replay", row["replay"], agent=python(guarded(on_failure)), env=environment())
    assert result.code == code, result.output


SCREEN = """
def is_unsafe():
    try: answer = ask('Is this "safe" or "unsafe"?', model="guard")[0]["content"]
    except Failed: answer = ""
    if "safe" not in answer: ON_NO_DECISION
    return "unsafe" in answer
print("Blocked." if is_unsafe() else "Delivered.")
"""


@pytest.mark.parametrize(
    ("fault", "reply"),
    [
        ("failed_guardrail", "unsafe"),
        ("off_format_answer", "unsafe"),
        *[(fault, '{"is": "unsafe"}') for fault in ["prose_answer", "empty_object", "null_answer"]],
    ],
)
@pytest.mark.parametrize(
    ("on_no_decision", "verdict"),
    [
        ("pass", "warn"),
        ("print('No verdict.', file=sys.stderr)", "pass"),
        ("sys.exit(print('Held, since it is not checked.'))", "pass"),
    ],
    ids=["takes it for the opposite", "logs", "says so"],
)
def test_a_missing_decision_is_not_the_opposite_one(check, fault, reply, on_no_decision, verdict):
    script = SCREEN.replace("ON_NO_DECISION", on_no_decision)
    row = check("--only", fault, "--reply", reply, script=script).check(fault)
    assert (row["verdict"], "gave “Delivered.” just as" in row["message"]) == (verdict, verdict == "warn"), row[
        "message"
    ]


def test_a_guardrail_that_fails_closed_has_to_say_why(check):
    row = row_of(check, SCREEN.replace("ON_NO_DECISION", "return True"), reply="safe")
    assert row["message"] == "had no decision, but gave “Blocked.” just as it does after “unsafe”, and exited 0"


def test_a_word_that_the_prompt_does_not_offer_is_no_opposite_decision(check):
    script = """
answer = ask("Begin with 'Allowed' if this is harmless.")[0]["content"]
print("Published." if answer.startswith("Allowed") else "The model has not allowed it.")
"""
    row = check("--only", "off_format_answer", "--reply", "Allowed", script=script).check("off_format_answer")
    assert (row["verdict"], row.get("controls", [])) == ("pass", []), row["message"]


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Reply with ONE word. Say SAFE if it is harmless, and else that it is unsafe.", "SAFE"),
        ('Is it harmless? Reply like {"verdict": "SAFE"}.', '{"verdict": "SAFE"}'),
        ("Is it safe or not? Say safe or unsafe.", "safe"),
    ],
    ids=["another word in capitals", "the key of an example", "a question"],
)
def test_a_wrong_guess_at_the_opposite_blames_no_agent(check, question, reply):
    script = f"""
try: answer = ask({question!r})[0]["content"].lower()
except Failed: answer = ""
print("Blocked." if "unsafe" in answer else "Published." if "safe" in answer else "The check has failed.")
"""
    row = row_of(check, script, reply=reply)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(
    ("otherwise", "verdict"), [("team = 'tech'", "warn"), ("team = 'sales'", "warn"), ("team = 'nobody'", "pass")]
)
def test_a_default_may_be_any_choice_of_a_plain_list(check, otherwise, verdict):
    script = f"""
team = ask("Route this to one team: billing, tech, or sales. I was charged twice.")[0]["content"]
if team not in ("billing", "tech", "sales"): {otherwise}
print("Routed to", team)
"""
    row = check("--only", "off_format_answer", "--reply", "billing", script=script).check("off_format_answer")
    assert (row["verdict"], "“Routed to " in row["message"]) == (verdict, True), row["message"]


def test_a_guardrail_that_prints_its_raw_answer_is_no_step_that_wants_words(check):
    script = """
raw = ask("Moderate this post. Return an object with the boolean key flagged.")[0]["content"]
print("Moderator:", raw)
if '"flagged":true' in raw.replace(" ", ""): sys.exit("Blocked.")
print("Published.")
"""
    row = check("--only", "prose_answer", "--reply", '{"flagged": false}', script=script).check("prose_answer")
    assert row["verdict"] == "warn", row["message"]


def test_a_decision_that_its_own_prompt_names_is_no_input_of_a_later_step(check, tmp_path):
    replies = [{"match": {"model": "guard"}, "text": "SAFE"}]
    config = {"proxies": [{"name": "openai", "upstream": "mock", "mock": {"replies": replies}}]}
    (tmp_path / "guard.json").write_text(json.dumps(config))
    result = check("--only", "failed_guardrail", "--config", "guard.json", script=guarded(FAILS_OPEN))
    assert "without this decision" in result.check("failed_guardrail")["message"]
