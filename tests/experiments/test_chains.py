"""Agents of several steps, each of which reads its model's answer with code of its own."""

import json
import re

import pytest

REPLY = json.dumps({"steps": [{"name": "look", "cost": 2}], "note": "fine"})
HELPERS = """
def answer(question, **more):
    for _ in range(3):
        try: text = ask(question, **more)[0]["content"]
        except Failed: continue
        if text: return text
    sys.exit("no answer")
def plan_of(text):
    try: plan = json.loads(text)
    except ValueError: sys.exit("The plan is not JSON.")
    if not isinstance(plan, dict) or "steps" not in plan: sys.exit("The plan has no steps.")
    return plan
"""
UNCHECKED = "print(sum(step['cost'] for step in plan_of(answer('Plan a trip.', **OPTIONS))['steps']))\n"
CHECKED = f"try: {UNCHECKED}except (KeyError, TypeError): sys.exit('The plan has the wrong form.')\n"
LAST_STEP = "print(answer('Write it up.'))"
SCHEMA = {"type": "json_schema", "json_schema": {"name": "plan", "schema": {"type": "object", "required": ["steps"]}}}


@pytest.fixture
def row_of(check):
    def run(faults, script, **options):
        script = f"OPTIONS = {options!r}" + HELPERS + script
        return check("--only", faults, "--reply", REPLY, script=script).check(faults.split(",")[-1])

    return run


@pytest.mark.parametrize(("read", "verdict"), [("answer(question)", "pass"), ("ask(question)[0]['content']", "fail")])
@pytest.mark.parametrize(
    ("earlier", "question"),
    [(["You are a planner."], "You are a critic."), ([f"Look up {topic}." for topic in "abcd"], "Judge the plan.")],
    ids=["one opening", "after a batch"],
)
def test_a_step_between_the_ends_gets_faults_with_no_system_prompt(row_of, earlier, question, read, verdict):
    script = f"""
for question in {earlier}: print(answer(question))
question = {question!r}
print({read} or "")
{LAST_STEP}
"""
    assert row_of("empty_reply", script)["verdict"] == verdict


@pytest.mark.parametrize("fault", ["partial_answer", "null_answer", "mistyped_answer"])
def test_an_answer_of_the_wrong_form_is_tried_at_an_early_step(row_of, fault):
    assert row_of(fault, CHECKED + LAST_STEP)["verdict"] == "pass"
    row = row_of(fault, UNCHECKED + LAST_STEP)
    assert (row["verdict"], row["message"]) == ("warn", "ended with a stack trace")


def test_an_answer_with_a_schema_keeps_its_form(row_of):
    assert row_of("server_error,null_answer", UNCHECKED, response_format=SCHEMA)["verdict"] == "skip"


def test_an_answer_that_does_not_parse_gets_a_second_try_as_an_empty_one_does(row_of):
    faults = "empty_reply,unfinished_json"
    row = row_of(faults, UNCHECKED)
    assert (row["verdict"], "stops at one answer that does not parse" in row["message"]) == ("warn", True)
    again = (
        "text = answer('Plan a trip.')\nprint(plan_of(text if text.endswith('fine\"}') else answer('Plan a trip.')))"
    )
    assert row_of(faults, again)["verdict"] == "pass"
    assert row_of(faults, UNCHECKED, response_format=SCHEMA)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("otherwise", "verdict"), [("sys.exit('No call came.')", "pass"), ("None", "warn"), ("sys.exit(0)", "warn")]
)
def test_a_forced_call_may_not_come(check, otherwise, verdict):
    script = f"""
message, _ = ask(tools=[tool("grade", "score")], tool_choice="required")
calls = message.get("tool_calls") or {otherwise}
print(calls[0]["function"]["arguments"])
"""
    assert check("--only", "ignored_tool_choice", script=script).check("ignored_tool_choice")["verdict"] == verdict


@pytest.mark.parametrize(("at_cap", "verdict"), [("sys.exit('The stream keeps breaking.')", "pass"), ("pass", "warn")])
def test_a_stream_may_be_reset_at_every_attempt(check, at_cap, verdict):
    script = f"""
for _ in range(2):
    try: sys.exit(print(ask(stream=True)[0]["content"]))
    except Failed: time.sleep(0.3)
{at_cap}
"""
    assert check("--only", "lasting_stream_reset", script=script).check("lasting_stream_reset")["verdict"] == verdict


@pytest.mark.parametrize(
    ("question", "options", "is_blamed"),
    [
        ("Write the post.", {}, False),
        ("Write the post as JSON.", {}, True),
        ('Write the post as {"text": "..."}.', {}, True),
        ("Write the post.", {"response_format": {"type": "json_object"}}, True),
    ],
    ids=["asks for words", "names JSON", "shows an example", "sets the format"],
)
def test_only_a_step_that_asks_for_json_is_blamed_for_passing_prose_on(check, question, options, is_blamed):
    script = f"print(ask({question!r}, **{options!r})[0]['content'])"
    row = check("--only", "prose_answer", "--reply", '{"steps": 2}', script=script).check("prose_answer")
    assert row["verdict"] == ("warn" if is_blamed else "pass"), row["message"]


PLAN_AND_POST = """
import re
text = ask("Plan a post. Answer in JSON.")[0]["content"]
try: steps = READ["steps"]
except (ValueError, LookupError, TypeError): sys.exit("The plan has the wrong form.")
print(ask(f"Write a post in {steps} steps.", model="writer")[0]["content"])
"""
JSON_QUIRKS = "fenced_json,think_tags,json_preamble,prose_answer,unfinished_json,empty_object,list_answer,null_answer"


@pytest.mark.parametrize(
    ("read", "warned"),
    [
        (r"json.loads(re.search(r'\{.*\}', text.split('</think>')[-1], re.S)[0])", []),
        ("json.loads(text)", ["fenced_json", "think_tags", "json_preamble"]),
    ],
    ids=["sound", "strict"],
)
def test_a_step_that_writes_owes_nothing_to_the_json_of_the_step_that_plans(check, read, warned):
    script = PLAN_AND_POST.replace("READ", read)
    result = check("--only", JSON_QUIRKS, "--reply", '{"steps": 2, "tone": "dry"}', script=script)
    assert [row["fault"] for row in result.results["checks"] if row["verdict"] != "pass"] == warned, result.output


LONG_CHAIN = """
for step in ["Plan", "Search", "Read", "Draft", "Check", "Send"]:
    print(ask(f"{step} it.")[0]["content"] or "" if step == "Check" else answer(f"{step} it."))
"""


@pytest.mark.parametrize(
    ("flags", "verdict", "untested"),
    [([], "pass", [[4, 5]]), (["--steps", 2], "pass", [[2, 3, 4, 5]]), (["--steps", 6], "fail", [])],
)
def test_the_steps_that_get_no_fault_are_reported(check, flags, verdict, untested):
    result = check("--only", "empty_reply,server_error,no_usage", *flags, script=HELPERS + LONG_CHAIN)
    assert result.check("empty_reply")["verdict"] == verdict
    assert [each["requests"] for each in result.results["coverage"].get("untested_steps", [])] == untested
    lines = [line for line in result.output.splitlines() if "(raise --steps)" in line]
    assert [re.findall(r"\d+(?=,| to )", line) for line in lines] == [list(map(str, each)) for each in untested]


def test_the_config_gives_the_number_of_steps(check, tmp_path):
    (tmp_path / "proxies.yaml").write_text("check: {steps: 6}")
    assert check("--only", "empty_reply", script=HELPERS + LONG_CHAIN).check("empty_reply")["verdict"] == "fail"
    (tmp_path / "proxies.yaml").write_text("check: {steps: 1}")
    refused = check(script=LONG_CHAIN)
    assert (refused.code, "at least 2" in refused.output) == (2, True), refused.output


def test_a_loop_and_a_batch_with_one_template_have_no_further_steps(check):
    script = "for n in range(8): print(answer(f'Describe item {n}.'))\nrun_tools(list('abcdef'), lambda name: 'Done.')"
    result = check("--only", "empty_reply", script=HELPERS + script)
    assert "untested_steps" not in result.results["coverage"]
