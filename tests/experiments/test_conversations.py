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
        ("[{'role': 'system', 'content': 'Be careful. ' * 80}, history[-1]]", "warn", BARE),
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
