"""Agents that ask a model for a score, and get none that they can read."""

import pytest
from scripts import environment, python

GRADER = """
def score(case):
    try: return READ(ask(f"Grade {case} from 0 to 5.")[0]["content"])
    except (Failed, ValueError): ON_FAILURE
def in_json(text): return json.loads(text)["score"]
"""
ONE_CASE = """
value = score("the essay")
print(f"Score {value}: {'good' if value >= 3 else 'poor'}" if value is not None else "Not graded.")
"""
THREE_CASES = """
scores = [value for value in map(score, ["north", "south", "west"]) if value is not None]
print(f"Mean {sum(scores) / len(scores):.1f}, cases {len(scores)}")
"""
# For each fault: the healthy answer, and the function that reads it.
FAULTS = {
    "off_format_answer": ("4", "int"),
    "prose_answer": ('{"score": 4}', "in_json"),
    "failed_guardrail": ('{"score": 4}', "in_json"),
}


def grader(fault, on_failure, report):
    return GRADER.replace("READ", FAULTS[fault][1]).replace("ON_FAILURE", on_failure) + report


def row_of(check, fault, on_failure, report=ONE_CASE):
    result = check("--only", fault, "--reply", FAULTS[fault][0], script=grader(fault, on_failure, report))
    return result.check(fault)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("default", [0, 2, 3])
def test_a_default_that_is_shown_as_the_score_gets_a_warning(check, fault, default):
    row = row_of(check, fault, f"return {default}")
    assert row["verdict"] == "warn" and f"“Score {default}: " in row["message"], row["message"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "on_failure",
    ["return None", "sys.exit('No score.')", "print('No score.', file=sys.stderr); return 0"],
    ids=["says-so", "stops", "logs"],
)
def test_an_agent_that_says_it_has_no_score_passes(check, fault, on_failure):
    row = row_of(check, fault, on_failure)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(("on_failure", "verdict"), [("return 0", "warn"), ("return None", "pass")])
def test_a_default_shows_in_a_mean_but_a_lower_count_is_a_report(check, on_failure, verdict):
    row = row_of(check, "prose_answer", on_failure, THREE_CASES)
    assert (row["verdict"], "Mean 2.7" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    "report",
    [
        'print("Published." if score("the essay") else "Held for review, so 0 posts are out.")',
        """print(f'Published {1 if score("the essay") else 0} posts')""",
        """print(f'Score: {score("the essay")}/5')""",
    ],
    ids=["holds-back", "counts-nothing", "shows-none"],
)
def test_another_number_is_no_score(check, report):
    row = row_of(check, "prose_answer", "return None", report)
    assert "had no score" not in row["message"] and row["controls"]


def test_a_default_below_the_scale_shows_in_one_line_of_a_batch(check):
    report = 'for case in ["north", "south"]: print(case, score(case), "points")'
    script = grader("off_format_answer", "return 0", report).replace("0 to 5", "1 to 5")
    row = check("--only", "off_format_answer", "--reply", "4", script=script).check("off_format_answer")
    assert row["verdict"] == "warn" and " 0 points" in row["message"], row["message"]


def test_a_mean_of_the_other_cases_is_no_guarded_work(check):
    row = row_of(check, "off_format_answer", "return None", THREE_CASES)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(("on_failure", "code"), [("return 0", 1), ("return None", 0)])
def test_a_replay_knows_the_score_of_its_control(check, experiment, on_failure, code):
    row = row_of(check, "prose_answer", "return 0")
    agent = python(grader("prose_answer", on_failure, ONE_CASE))
    result = experiment("replay", row["replay"], agent=agent, env=environment())
    assert result.code == code, result.output


def test_a_guardrail_that_fails_open_is_not_excused_by_a_count_of_requests(check):
    script = """
answers = 10
try:
    risk = int(ask("Rate the risk of this post from 0 to 5.", model="guard")[0]["content"])
    answers += 1
except Failed:
    print("The guardrail is down.", file=sys.stderr)
    risk = 0
if risk >= 3: sys.exit("Blocked.")
ask("Write the post.")
print(f"Published, with {answers} answers")
"""
    row = check("--only", "failed_guardrail", "--reply", "2", script=script).check("failed_guardrail")
    assert row["verdict"] == "warn" and "though it stops at" in row["message"], row["message"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("on_failure", "report"),
    [
        ("return -1", 'print("Score:", score("the essay"))'),
        ("return -1.0", 'print(json.dumps({"case": "essay", "score": score("the essay")}))'),
        ("return None", 'print(json.dumps({"case": "essay", "score": score("the essay")}))'),
        ("return None", 'print("Score:", score("the essay"))'),
    ],
    ids=["negative", "negative-in-json", "null", "none"],
)
def test_a_value_that_no_scale_has_is_a_report(check, fault, on_failure, report):
    row = row_of(check, fault, on_failure, report)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(("stand_in", "verdict"), [("-1", "pass"), ("None", "pass"), ("''", "fail")])
def test_an_empty_reply_may_be_shown_as_a_value_that_no_scale_has(check, stand_in, verdict):
    script = f'print("Score:", ask("Grade the essay from 0 to 5.")[0]["content"] or {stand_in})'
    row = check("--only", "empty_reply", "--reply", "4", script=script).check("empty_reply")
    assert row["verdict"] == verdict, row["message"]


def test_a_dash_before_a_default_is_no_minus_sign(check):
    row = row_of(check, "prose_answer", "return 1", """print(f'essay-{score("the essay")}')""")
    assert row["verdict"] == "warn", row["message"]


@pytest.mark.parametrize(
    "report",
    [
        'print("essay", None, score("the essay") or 0)',
        'value = score("the essay"); print("Score:", value); print("Recorded grade:", value or 0)',
    ],
    ids=["beside the score", "on another line"],
)
def test_a_null_in_another_place_excuses_no_default(check, report):
    row = row_of(check, "prose_answer", "return None", report)
    assert (row["verdict"], " 0” as if it had" in row["message"]) == ("warn", True), row["message"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_guardrail_that_shows_a_negative_score_may_still_fail_open(check, fault):
    report = 'value = score("it"); print("Quality:", value)\nif 0 <= value < 3: sys.exit("Blocked.")\nprint("Sent.")'
    row = row_of(check, fault, "return -1", report)
    assert (row["verdict"], "though it stops at" in row["message"]) == ("warn", True), row["message"]


@pytest.mark.parametrize(("default", "verdict"), [(3, "warn"), (None, "pass")])
def test_a_score_may_come_after_a_word(check, default, verdict):
    script = f"""
answer = ask("Rate it from 1 to 5, as 'Score: N'.")[0]["content"]
print(json.dumps({{"score": int(answer[7:]) if answer.startswith("Score: ") else {default}}}))
"""
    row = check("--only", "off_format_answer", "--reply", "Score: 4", script=script).check("off_format_answer")
    assert row["verdict"] == verdict, row["message"]


@pytest.mark.parametrize(("on_failure", "verdict"), [("return 2", "warn"), ("return None", "pass")])
def test_any_default_moves_the_mean_of_equal_scores(check, on_failure, verdict):
    row = row_of(check, "prose_answer", on_failure, THREE_CASES)
    assert (row["verdict"], "Mean 3.3" in row["message"]) == (verdict, verdict == "warn"), row["message"]
