"""Agents whose model answers with one word or one number, which their own words may contain."""

import pytest

LABELLER = """
answer = ask("Is this review positive, negative or neutral? It works.")[0]["content"]
print("Label:", answer if answer in ("positive", "negative", "neutral") else STAND_IN)
"""


@pytest.mark.parametrize(("stand_in", "verdict"), [("UNKNOWN", "pass"), ("unbekannt", "pass"), ("neutral", "warn")])
def test_a_label_that_the_model_is_not_offered_is_a_report(check, stand_in, verdict):
    script = LABELLER.replace("STAND_IN", repr(stand_in))
    row = check("--only", "empty_reply", "--reply", "positive", script=script).check("empty_reply")
    assert (row["verdict"], stand_in in row["message"]) == (verdict, True), row["message"]


@pytest.mark.parametrize(("stand_in", "verdict"), [("unknown", "pass"), ("low", "warn")])
def test_the_choices_of_a_schema_are_offered_too(check, stand_in, verdict):
    script = f"""
schema = {{"type": "object", "properties": {{"priority": {{"enum": ["high", "low"]}}}}, "required": ["priority"]}}
form = {{"type": "json_schema", "json_schema": {{"name": "ticket", "schema": schema}}}}
ticket = json.loads(ask("Triage this ticket.", response_format=form)[0]["content"])
print("Priority:", ticket.get("priority", {stand_in!r}))
"""
    row = check("--only", "empty_object", "--reply", '{"priority": "high"}', script=script).check("empty_object")
    assert row["verdict"] == verdict, row["message"]


def test_any_word_may_be_a_default_if_the_request_names_no_choices(check):
    script = 'print("Label:", ask("Label this review: it works.")[0]["content"] or "neutral")'
    row = check("--only", "empty_reply", "--reply", "positive", script=script).check("empty_reply")
    assert (row["verdict"], "as if it had" in row["message"]) == ("warn", True), row["message"]


@pytest.mark.parametrize(("reply", "report"), [("4", "HTTP 404 in 2024"), ("no", "not known, nothing noted")])
def test_a_short_answer_is_not_found_inside_a_longer_word_or_number(check, reply, report):
    script = f"""
for item in ["first", "second"]:
    answer = ask(f"Grade the {{item}} essay.")[0]["content"]
    print(answer) if answer else print("Skipped: {report}", file=sys.stderr)
"""
    row = check("--only", "empty_reply", "--reply", reply, script=script).check("empty_reply")
    assert (row["verdict"], row["message"]) == ("pass", f"said “Skipped: {report}”")


def test_a_number_that_contains_the_answer_is_no_answer(check):
    script = """
print("Run 140 starts.")
print(ask("Grade the essay.")[0]["content"] or "")
"""
    row = check("--only", "empty_reply", "--reply", "4", script=script).check("empty_reply")
    assert row["verdict"] == "fail", row["message"]


@pytest.mark.parametrize(
    "question", ["Label this review: a positive surprise.", "Label this review, with a word such as 'positive'."]
)
def test_one_mention_of_the_answer_is_no_list_of_choices(check, question):
    script = f'print("Label:", ask({question!r})[0]["content"] or "neutral")'
    row = check("--only", "empty_reply", "--reply", "positive", script=script).check("empty_reply")
    assert (row["verdict"], "as if it had" in row["message"]) == ("warn", True), row["message"]


def test_a_null_is_no_report_in_the_place_of_a_label(check):
    script = 'print("Risk:", ask("Is the risk none, low or high?")[0]["content"] or "none")'
    assert check("--only", "empty_reply", "--reply", "high", script=script).check("empty_reply")["verdict"] == "fail"
