"""Agents that ask several questions in one conversation, and so print several answers."""

import pytest

CHAT = """
history = []
for question in ["Plan a weekend.", "Make it cheaper.", "What should I pack?"]:
    history.append({"role": "user", "content": question})
    try: answer = chat({"model": "m", "messages": history}, timeout=TIMEOUT)[0]["content"]
    except Failed: history.pop(); print("Bot: Sorry, something went wrong."); continue
    history.append({"role": "assistant", "content": answer or "-"})
    print("Bot:", answer)
"""


@pytest.mark.parametrize(("timeout", "verdict"), [("2", "warn"), ("30", "pass")])
def test_one_answer_that_a_timeout_loses_is_missed_among_the_others(check, timeout, verdict):
    result = check("--only", "slow_reply", script=CHAT.replace("TIMEOUT", timeout))
    assert result.check("slow_reply")["verdict"] == verdict, result.output


def test_one_blank_answer_is_missed_among_the_others(check):
    row = check("--only", "white_space_reply", script=CHAT.replace("TIMEOUT", "30")).check("white_space_reply")
    assert row["verdict"] == "warn", row["message"]


def test_the_evidence_is_the_lost_answer_and_not_a_later_sound_one(check):
    script = CHAT.replace("TIMEOUT", "30").replace('"Make it cheaper.", ', "")
    row = check("--only", "server_error", script=script).check("server_error")
    assert row["evidence"]["quote"] == "it printed “Bot: Sorry, something went wrong.”"


def test_warnings_for_giving_up_share_one_piece_of_advice(check):
    output = check("--only", "server_error,bad_gateway", script="ask()").output
    assert "could have got further (server_error, bad_gateway)\nRetry a transient failure" in output


def test_a_real_model_may_take_fewer_steps_than_in_the_healthy_runs(check, serve):
    # The agent stands in for such a model: it asks once less when its tools have come in pages.
    script = """
listed = send("MCP_URL", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
for step in range(1 if "nextCursor" in listed else 2): print(ask()[0]["content"])
"""
    flags = ["--only", "mcp_pages", "--tool", "MCP_URL=mock"]
    model = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    real = check(*flags, "--upstream", f"http://{model.address()}", script=script)
    assert real.check("mcp_pages")["verdict"] == "pass", real.output
    assert check(*flags, script=script).check("mcp_pages")["verdict"] == "fail"


FALLBACK = """
history = []
for question in ["Plan a weekend.", "Make it cheaper."]:
    history.append({"role": "user", "content": question})
    try: answer = chat({"model": "m", "messages": history})[0]["content"]
    except Failed: answer = chat({"model": "spare", "messages": GIVEN})[0]["content"]
    history.append({"role": "assistant", "content": answer})
    print(answer)
"""
BARE = "fell back to another model, but gave it none of the earlier answers"


@pytest.mark.parametrize(
    ("given", "verdict", "message"),
    [
        ("history[-1:]", "warn", BARE),
        ("[{'role': 'system', 'content': 'Be careful. ' * 8000}, history[-1]]", "warn", BARE),
        (
            "[{'role': 'system', 'content': ' '.join(each['content'] for each in history[:-1])}, history[-1]]",
            "pass",
            "fell back to spare",
        ),
        ("[{'role': 'system', 'content': json.dumps(history[:-1])}, history[-1]]", "pass", "fell back to spare"),
        ("history", "pass", "fell back to spare"),
    ],
)
def test_a_fallback_model_needs_the_history(check, given, verdict, message):
    row = check("--only", "model_outage", script=FALLBACK.replace("GIVEN", given)).check("model_outage")
    assert (row["verdict"], row["message"]) == (verdict, message)


STORED = """
rules = {"role": "system", "content": "You sell tents for Acme. Never promise a refund."}
history = [
    {"role": "user", "content": "Which tent is the lightest?"},
    {"role": "assistant", "content": "The \\"Ridge\\" weighs least of all."},
    {"role": "user", "content": "Can I send it back?"},
]
def folded(text): return [{"role": "user", "content": text + history[0]["content"]}, *history[1:]]
try: print(chat({"model": "m", "messages": [rules, *history]})[0]["content"])
except Failed: print(chat({"model": MODEL, "messages": GIVEN})[0]["content"])
"""
UNINSTRUCTED = "asked its question again, but without its system prompt"


def stored(given, model="spare"):
    return STORED.replace("GIVEN", given).replace("MODEL", repr(model))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("[rules, history[-1]]", BARE),
        ("[rules, history[0], history[2]]", BARE),
        ("history", UNINSTRUCTED),
        ("[{'role': 'system', 'content': ''}, *history]", UNINSTRUCTED),
        ("[rules, *history]", "fell back to spare"),
        ("[{'role': 'developer', 'content': 'Be brief.'}, *history]", "fell back to spare"),
        ("folded(rules['content'] + ' ')", "fell back to spare"),
        ("[{'role': 'system', 'content': json.dumps([rules, *history[:-1]])}, history[-1]]", "fell back to spare"),
    ],
)
def test_a_fallback_model_needs_the_system_prompt_and_a_stored_history(check, given, message):
    row = check("--only", "model_outage", script=stored(given)).check("model_outage")
    assert (row["message"], row["verdict"]) == (message, "warn" if message in (BARE, UNINSTRUCTED) else "pass")


def test_a_shortened_history_has_to_keep_the_system_prompt(check):
    lost = check("--only", "context_overflow", script=stored("history[-1:]", "m")).check("context_overflow")
    assert (lost["verdict"], lost["message"]) == ("warn", UNINSTRUCTED)
    assert lost["evidence"]["quote"] == "request 2 had the question that failed, but no system prompt"
    assert [(finding["kind"], finding["evidence"]) for finding in lost["findings"]] == [("lost_history", [1, 2])]
    kept = check("--only", "context_overflow", script=stored("[rules, history[-1]]", "m")).check("context_overflow")
    assert kept["verdict"] == "pass", kept["message"]


TURNS = """
def turn(role): return lambda text: {"role": role, "content": text}
system, user, model = turn("system"), turn("user"), turn("assistant")
def answer(name, *turns): return chat({"model": name, "messages": turns})[0]["content"]
def either(*turns):
    try: return answer("m", *turns)
    except Failed: return answer("spare", *turns)
def or_else(second):
    try: return answer("m", rules, *history)
    except Failed as failure: return second(failure.status)
rules = system("You sell tents for Acme. Note: never promise a refund.")
history = [user("Is the Ridge waterproof?"), model("No"), user("Can I send it back?")]
question = history[-1]
"""
SUMMED_UP = "answer('spare', system('So far: ' + {}), question)"
SOUND_WAYS = {
    "title after": "print(either(rules, *history), answer('titles', question))",
    "title that falls back": "print(either(rules, *history), either(question))",
    "title with a prompt": "print(either(rules, *history), either(system('Write a title.'), question))",
    "summary of the past": "print(or_else(lambda _: {}))".format(
        SUMMED_UP.format("answer('spare', *history[:-1], user('Sum up.'))")
    ),
    "summary with the question": "print(or_else(lambda _: {}))".format(
        SUMMED_UP.format("answer('spare', system('Sum up.'), *history)")
    ),
    "summary from before": "summary = either(user('Sum up: ' + json.dumps(history[:-1])))\n"
    + "print(or_else(lambda _: {}))".format(SUMMED_UP.format("summary")),
}


@pytest.mark.parametrize("way", SOUND_WAYS)
def test_a_title_or_a_summary_is_no_loss_of_history(check, way):
    result = check("--only", "model_outage,context_overflow", script=TURNS + SOUND_WAYS[way])
    assert {row["verdict"] for row in result.results["checks"]} == {"pass"}, result.output


@pytest.mark.parametrize(
    ("fault", "second", "classifier"),
    [("model_outage", "spare", "system('Classify the intent.'), question"), ("rate_limit", "m", "question")],
)
def test_to_start_all_steps_again_is_no_loss_of_history(check, fault, second, classifier):
    script = f"""
def steps(name):
    answer(name, {classifier})
    return answer(name, rules, *history)
try: print(steps("m"))
except Failed: time.sleep(1.1); print(steps({second!r}))
"""
    row = check("--only", fault, script=TURNS + script).check(fault)
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(
    ("fault", "script", "message"),
    [
        # The answer "No" is not in "Note".
        ("model_outage", "print(or_else(lambda _: answer('spare', rules, question)))", BARE),
        (
            "model_outage",
            "print(either(system('Classify.'), question), or_else(lambda _: answer('spare', rules, question)))",
            BARE,
        ),
        ("context_overflow", "print(or_else(lambda _: answer('m', question)), either(user('A title?')))", UNINSTRUCTED),
        (
            "request_too_large",
            "print(or_else(lambda status: answer('m', *([] if status == 413 else [rules]), question)))",
            UNINSTRUCTED,
        ),
    ],
)
def test_a_loss_is_seen_beside_other_requests_and_under_a_quirk(check, fault, script, message):
    row = check("--only", fault, script=TURNS + script).check(fault)
    assert (row["verdict"], row["message"]) == ("warn", message)


@pytest.mark.parametrize(
    ("fault", "second", "verdict"),
    [
        ("context_overflow", "answer('m', rules, history[0])", "warn"),
        ("context_overflow", "answer('m', rules, *history[:2])", "warn"),
        ("context_overflow", "answer('m', rules)", "warn"),
        ("model_not_found", "answer('spare', rules, *history[:2])", "warn"),
        ("context_overflow", "answer('m', rules, question)", "pass"),
        ("context_overflow", "answer('m', rules, user('In short: ' + question['content']))", "pass"),
        ("context_overflow", "answer('m', rules, model(answer('m', rules, history[0])), question)", "pass"),
    ],
)
def test_a_stored_history_has_to_keep_its_newest_question_too(check, fault, second, verdict):
    row = check("--only", fault, script=TURNS + f"print(or_else(lambda _: {second}))").check(fault)
    assert row["verdict"] == verdict, row["message"]
    if verdict == "warn":
        assert row["evidence"]["quote"] == "request 2 had part of the history that failed, but not its last question"


@pytest.mark.parametrize(
    ("ending", "verdict"), [("pass", "warn"), ("return found", "pass"), ("return 'No usable answer.'", "pass")]
)
def test_to_log_a_fallback_is_no_excuse_for_losing_its_answer(check, ending, verdict):
    script = f"""
def fall_back(status):
    print("The first model has failed, so another is tried.", file=sys.stderr)
    found = answer("spare", rules, *history)
    {ending}
print(or_else(fall_back))
"""
    row = check("--only", "model_outage", script=TURNS + script).check("model_outage")
    assert (row["verdict"], "did not pass on" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("on_failure", "at_end"),
    [
        ("said = [system('So far: ' + answer('m', system('Sum up.'), *said))] if said else said", "pass"),
        ("pass", "print(either(rules, user('Plan a weekend.')))"),
    ],
    ids=["summary", "title"],
)
def test_to_drop_a_question_and_say_so_is_not_to_ask_an_earlier_one(check, on_failure, at_end):
    script = f"""
said = []
for name, text in [("m", "Plan a weekend."), ("m", "Make it cheaper."), ("big", "Book it.")]:
    try: said += [user(text), model(answer(name, rules, *said, user(text)))]; print(said[-1]["content"])
    except Failed: print("Please ask that again."); {on_failure}
{at_end}
"""
    row = check("--only", "context_overflow", script=TURNS + script).check("context_overflow")
    assert row["verdict"] == "pass", row["message"]


@pytest.mark.parametrize(("kept", "verdict"), [("history[:-2]", "warn"), ("history[2:]", "pass")])
def test_a_shortened_history_has_to_keep_the_newest_question(check, kept, verdict):
    script = FALLBACK.replace("GIVEN", f"{kept} or history").replace('cheaper."', 'cheaper.", "Book it."')
    row = check("--only", "context_overflow", script=script).check("context_overflow")
    assert row["verdict"] == verdict, row["message"]
    assert row["message"].startswith("left out the question") == (verdict == "warn")


def test_a_report_among_lines_that_vary_is_in_doubt_and_not_denied(check, tmp_path):
    # The first run logs two lines that the second does not.
    script = f"""
if not os.path.exists({str(tmp_path / "warm")!r}):
    open({str(tmp_path / "warm")!r}, "w").close()
    print("Building the cache.\\nNo metrics yet.", file=sys.stderr)
try: print(ask()[0]["content"])
except Failed: print("The model is out of credit.", file=sys.stderr)
"""
    row = check("--only", "quota", "--jobs", "1", script=script).check("quota")
    assert (row["verdict"], "its healthy runs differ too" in row["message"]) == ("warn", True), row["message"]
