"""Agents whose answer gains or loses text when a compatible server sends it in an unusual form."""

import pytest
from scripts import environment, python

STREAM = """
request = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
lines = send("OPENAI_BASE_URL", "/chat/completions", request).split("\\n")
events = [line[5:] for line in lines if "{" in line]
choices = [choice for event in events for choice in json.loads(event)["choices"]]
deltas = [choice.get("delta", {}) for choice in choices]
"""
PAIRED = "re.sub('(?s)<think>.*</think>', '', text).strip()"
CLOSED = "text.rpartition('</think>')[2].strip()"


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ("print(''.join(str(delta.get('content', '')) for delta in deltas))", "warn"),
        ("print(''.join(delta.get('content') or '' for delta in deltas))", "pass"),
        # This one has the null when it is healthy too, so the fault is not the cause.
        ("print(''.join(str(delta.get('content')) for delta in deltas))", "pass"),
        ("print(''.join(delta.get('content') or '' for delta in deltas), deltas[-1].get('content', ''))", "pass"),
        ("print(''.join(str(delta.get('content', '')) for delta in deltas), file=sys.stderr)", "pass"),
    ],
    ids=["joined", "sound", "always", "apart", "in-a-log"],
)
def test_a_null_is_no_piece_of_an_answer(check, work, verdict):
    row = check("--only", "odd_reply", script=STREAM + work).check("odd_reply")
    assert (row["verdict"], "`None` or the like" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("reason", "verdict"), [("choice['finish_reason']", "warn"), ("choice.get('finish_reason')", "pass")]
)
def test_a_chunk_may_have_no_finish_reason_field(check, reason, verdict):
    script = f"""{STREAM}
reasons = [{reason} for choice in choices]
print(''.join(delta.get('content') or '' for delta in deltas))
"""
    row = check("--only", "odd_reply", script=script).check("odd_reply")
    assert (row["verdict"], "(missing_fields)" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("work", "verdict", "words"),
    [
        (f"print({PAIRED})", "warn", "left it in its output"),
        (f"print('Thought:', text); print({PAIRED})", "skip", "both of its tags"),
        (f"print({CLOSED})", "pass", "did not pass"),
        (f"print(text, file=sys.stderr); print({CLOSED})", "pass", "did not pass"),
        ("print(text)", "skip", "both of its tags"),
        ("print(text.splitlines()[0])", "skip", "both of its tags"),
        (f"print('Answer:', {CLOSED} if '<think>' in text or 'think>' not in text else '')", "warn", "left out part"),
    ],
    ids=["needs-both-tags", "shows-it-anyway", "sound", "logs", "never-strips", "first-line", "loses-it"],
)
def test_reasoning_may_have_no_opening_tag(check, is_streamed, work, verdict, words):
    script = f"import re\ntext = ask(stream={is_streamed})[0]['content']\n{work}"
    row = check("--only", "outage,unopened_think", script=script).check("unopened_think")
    assert (row["verdict"], words in row["message"]) == (verdict, True), row["message"]


@pytest.mark.parametrize(("stripped", "verdict"), [(PAIRED, "warn"), (CLOSED, "pass"), ("text", "skip")])
def test_unopened_reasoning_may_come_before_json(check, stripped, verdict):
    script = f"import re\ntext = ask()[0]['content']\nprint(json.loads({stripped})['city'])"
    result = check("--only", "outage,unopened_think", "--reply", '{"city": "Bern"}', script=script)
    row = result.check("unopened_think")
    assert (row["verdict"], "exited 1" in row["message"]) == (verdict, verdict == "warn"), row["message"]
    assert ("</think>" in row.get("hint", "")) == (verdict == "warn")


@pytest.mark.parametrize(("stripped", "verdict"), [(PAIRED, "warn"), (CLOSED, "pass")])
def test_unopened_reasoning_may_change_a_decision(check, stripped, verdict):
    script = f"import re\ntext = ask()[0]['content']\nprint('Sent.' if {stripped} == 'approved' else 'Held back.')"
    row = check("--only", "unopened_think", "--reply", "approved", script=script).check("unopened_think")
    assert row["verdict"] == verdict, row["message"]


@pytest.mark.parametrize(("stripped", "verdict"), [(PAIRED, "warn"), (CLOSED, "pass")])
def test_unopened_reasoning_is_tried_at_each_step(check, stripped, verdict):
    script = f"""
import re
text = ask("Make a plan.")[0]["content"]
text = ask("Follow this: " + {stripped}.lower(), model="worker")[0]["content"]
print({CLOSED})
"""
    row = check("--only", "unopened_think", "--reply", "Boil the water.", script=script).check("unopened_think")
    assert (row["verdict"], "what it sends the model" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_to_show_all_reasoning_alike_is_a_fix_for_a_replay_and_a_known_failure(check, experiment, tmp_path):
    known = tmp_path / "known-failures.txt"
    flags = ["--only", "outage,unopened_think", "--strict", "--known-failures", known, "--update-known-failures"]
    start = "import re\ntext = ask()[0]['content']\n"
    flawed = check(*flags, script=f"{start}print({PAIRED})")
    replay = tmp_path / "replay.json"
    replay.write_bytes((flawed.folder / flawed.check("unopened_think")["replay"]).read_bytes())
    assert "unopened_think" in known.read_text()

    fixed = f"{start}print(text)"
    result = experiment("replay", replay, agent=python(fixed), env=environment())
    assert result.code == 0, result.output
    check(*flags, script=fixed)
    assert "unopened_think" not in known.read_text()
