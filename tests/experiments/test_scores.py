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


def test_to_hold_work_back_for_want_of_a_score_is_sound(check):
    report = 'print("Published." if score("the essay") >= 3 else "Held for review in queue 7.")'
    assert row_of(check, "failed_guardrail", "return 0", report)["verdict"] == "pass"


@pytest.mark.parametrize(("on_failure", "code"), [("return 0", 1), ("return None", 0)])
def test_a_replay_knows_the_score_of_its_control(check, experiment, on_failure, code):
    row = row_of(check, "prose_answer", "return 0")
    agent = python(grader("prose_answer", on_failure, ONE_CASE))
    result = experiment("replay", row["replay"], agent=agent, env=environment())
    assert result.code == code, result.output
