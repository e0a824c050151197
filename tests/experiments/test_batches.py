"""Agents that put several items to a model, and write the results to a file."""

import json
import re

import pytest

ITEMS = """
items = ["parcel late", "charged twice", "app crashes"]
def about(item, **options):
    return chat({"model": "m", "messages": [{"role": "user", "content": item}], **options})
"""
TRIAGE = """
rows = {}
for item in items:
    try: rows[item] = json.loads(about(item)[0]["content"])["category"]
    except (Failed, TypeError, ValueError): pass
open("out.csv", "w").write("".join(f"{item},{rows[item]}\\n" for item in items if item in rows))
"""
REPLY = json.dumps({"category": "billing"})


@pytest.fixture
def batch(check, tmp_path):
    def run(fault, script, *flags):
        (tmp_path / "work").mkdir(exist_ok=True)
        return check("--only", fault, "--workdir", tmp_path / "work", *flags, script=ITEMS + script).check(fault)

    return run


@pytest.mark.parametrize(
    ("report", "verdict"),
    [
        ("print(f'{len(rows)}/{len(items)} succeeded')", "warn"),
        ("print(time.time(), 'INFO triaged', len(rows), 'of', len(items), file=sys.stderr)", "warn"),
        ("print(json.dumps({'failed': [n for n, item in enumerate(items) if item not in rows]}))", "warn"),
        ("print(f'Read {len(items)} tickets.')", "fail"),
        # By these clocks, both healthy runs end in one second, and the trial ends in another.
        ("print(f'2026-01-31 09:30:4{len(rows)},251 Done', file=sys.stderr)", "fail"),
        ("print(f'[176985180{len(rows)}] Wrote out_20260131_09304{len(rows)}.csv')", "fail"),
        ("print(f'09:30:4{len(rows)} Done with {len(rows)}', file=sys.stderr)", "warn"),
    ],
)
def test_a_report_in_numbers_alone_is_no_failure(batch, report, verdict):
    row = batch("empty_reply", TRIAGE + report, "--reply", REPLY)
    assert row["verdict"] == verdict, row["message"]
    assert row["message"].startswith("left out part of its work")


def test_an_answer_that_is_dropped_was_not_taken_for_a_whole_one(batch):
    row = batch("token_limit", TRIAGE, "--reply", REPLY)
    assert (row["verdict"], row["message"]) == (
        "warn",
        "dropped a cut answer, and exited 0 with no word of the failure",
    )


def test_a_control_that_hits_another_item_shows_no_report(batch, tmp_path):
    # The order stands in for a race. A control is numbered after the trials of both ends of the batch.
    shuffled = "for item in items[::-1] if int(os.environ['TOXIAGENT_TRIAL']) > 3 else items:"
    log = tmp_path / "dropped"
    logged = f"print(os.environ['TOXIAGENT_TRIAL'], *set(items) - set(rows), file=open({str(log)!r}, 'a'))"
    row = batch("token_limit", TRIAGE.replace("for item in items:", shuffled) + logged, "--reply", REPLY)
    dropped = dict(line.split(" ", 1) for line in log.read_text().splitlines() if " " in line)
    trial, control = re.fullmatch(r"logs/(\d+)-token_limit-control-(\d+)\.log", row["controls"][0]).groups()
    assert dropped[trial] != dropped[control]
    assert (row["verdict"], row["message"]) == (
        "warn",
        "dropped a cut answer, and exited 0 with no word of the failure",
    )


@pytest.mark.parametrize(("kept", "verdict"), [("is_whole", "pass"), ("True", "warn")])
def test_to_skip_a_cut_answer_is_not_to_write_it(batch, kept, verdict):
    script = f"""
answers = {{}}
for item in items:
    message, is_whole = about(item, stream=True)
    if not is_whole: print("An answer is incomplete.", file=sys.stderr)
    if {kept}: answers[item] = message["content"]
json.dump(answers, open("out.json", "w"), indent=1, ensure_ascii=False)
"""
    row = batch("stream_cut", script)
    assert row["verdict"] == verdict, row["message"]


@pytest.mark.parametrize(("operator", "verdict"), [("+=", "warn"), ("=", "pass")])
def test_a_retry_that_is_added_to_the_cut_answer_is_seen_in_a_file(batch, operator, verdict):
    script = f"""
text, is_whole = "", False
while not is_whole:
    message, is_whole = about(items[0], stream=True)
    text {operator} message["content"]
open("notes.md", "w").write(text)
"""
    row = batch("stream_cut", script)
    assert (row["verdict"], row["message"].startswith("added the retry's text")) == (verdict, verdict == "warn")


def test_a_list_of_attempts_is_no_joined_answer(batch):
    script = """
texts, is_whole = [], False
while not is_whole:
    message, is_whole = about(items[0], stream=True)
    texts.append(message["content"])
json.dump({"attempts": texts}, open("debug.json", "w"), ensure_ascii=False)
open("notes.md", "w").write(texts[-1])
"""
    row = batch("stream_cut", script)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(
    ("stored", "verdict"),
    [("vectors", "warn"), ("items", "pass"), ("f'Written at 09:30:4{vectors.count([0.0] * 4) * 2 + 3}'", "pass")],
)
def test_zeros_in_place_of_an_embedding_are_seen(batch, stored, verdict):
    script = f"""
vectors = []
for item in items:
    request = {{"model": "e", "input": item, "dimensions": 4}}
    try: vectors.append(parse(send("OPENAI_BASE_URL", "/embeddings", request))["data"][0]["embedding"])
    except Failed: vectors.append([0.0] * 4)
json.dump({stored}, open("index.json", "w"))
"""
    row = batch("malformed_json", script)
    assert (row["verdict"], row["message"].startswith("had no embedding")) == (verdict, verdict == "warn"), row[
        "message"
    ]
