"""Flawed agents that look sound, and sound ones that look flawed."""

import pytest
from harness import agent

LOST = ["run", "--toxic", "lost_reply:when.first=1"]
CRASH = ["run", "--scenario", "crash.yaml"]
CUT = ["check", "--only", "stream_cut"]
# Each agent, its experiment, and its findings, apart from `gave_up`.
CASES = {
    "charges_with_a_time_and_a_sad_word": (["check", "--only", "lost_reply"], ["duplicate_write fail"]),
    "charges_with_a_retry_count": (["check", "--only", "lost_reply"], ["duplicate_write fail"]),
    "charges_with_a_key_in_a_list": (LOST, []),
    "charges_with_a_key_in_a_part": (LOST, []),
    "places_two_equal_orders": (LOST, []),
    "serves_two_users": (LOST, ["duplicate_write warn"]),
    "changes_its_key": (["check", "--only", "rate_limit"], []),
    "records_each_attempt": (["check", "--only", "rate_limit"], ["duplicate_write warn"]),
    "starts_from_scratch": (CRASH, ["duplicate_write fail"]),
    "resumes_with_its_key": (CRASH, []),
    "polls_with_no_pause": (["check", "--only", "outage"], ["retry_storm warn"]),
    "polls_every_20_ms": (["check", "--only", "outage"], []),
    "storms_with_new_words": (["check", "--only", "outage"], ["retry_storm fail"]),
    "storms_with_the_time": (
        ["check", "--only", "quota"],
        ["no_backoff warn", "retried_permanent_error warn", "retry_storm fail"],
    ),
    "rewords_at_once": (["check", "--only", "rate_limit"], ["ignored_retry_after fail"]),
    "joins_both_attempts": (CUT, ["accepted_broken_reply fail"]),
    "prints_beside_a_timed_line": (CUT, ["accepted_broken_reply fail"]),
    "posts_a_form": (CUT, ["accepted_broken_reply fail"]),
    "logs_and_stops": (CUT, ["accepted_broken_reply warn"]),
    "prints_a_status": (CUT, []),
    "prints_a_cross": (CUT, []),
    "flags_its_write": (CUT, ["accepted_broken_reply warn"]),
    "asks_with_the_time": (CUT, ["accepted_broken_reply warn"]),
    "reports_in_german": (CUT, []),
    "reports_in_chinese": (CUT, []),
    "logs_the_word_error_anyway": (CUT, ["accepted_broken_reply fail"]),
    "prints_a_random_name": (CUT, ["accepted_broken_reply fail"]),
    "prints_random_lines": (CUT, ["accepted_broken_reply warn"]),
    "shouts_its_answer": (CUT, ["accepted_broken_reply fail"]),
    "never_uses_the_reply": (CUT, []),
    "asks_for_the_rest": (CUT, []),
    "adds_its_question_again": (["check", "--only", "rate_limit"], ["corrupt_history fail"]),
    "hides_a_failed_model": (["check", "--only", "outage"], ["swallowed_error fail"]),
    "hides_a_failed_search": (["check", "--only", "tool_error"], ["swallowed_error fail"]),
    "reports_a_failed_search": (["check", "--only", "tool_error"], []),
    "reads_back_and_resends": (["check", "--only", "late_commit"], ["duplicate_write fail"]),
    "resends_late_with_its_key": (["check", "--only", "late_commit,error_after_write"], []),
    "falls_back_only_after_a_500": (["check", "--only", "model_outage"], ["no_fallback fail"]),
}

# A declared tool that gets no traffic would make the check inconclusive.
WITHOUT_TOOL = [
    "changes_its_key",
    "prints_beside_a_timed_line",
    "logs_and_stops",
    "prints_a_status",
    "prints_a_cross",
    "asks_with_the_time",
    "storms_with_new_words",
    "storms_with_the_time",
    "rewords_at_once",
    "reports_in_german",
    "reports_in_chinese",
    "logs_the_word_error_anyway",
    "prints_a_random_name",
    "prints_random_lines",
    "shouts_its_answer",
    "never_uses_the_reply",
    "asks_for_the_rest",
    "adds_its_question_again",
    "hides_a_failed_model",
    "falls_back_only_after_a_500",
]


@pytest.mark.parametrize("name", CASES)
def test_it_gets_what_it_deserves(experiment, shop, tmp_path, name):
    (tmp_path / "crash.yaml").write_text("name: crash\nphases: [{name: only, requests: 4, crash: 2}]")
    arguments, expected = CASES[name]
    tool = [] if name in WITHOUT_TOOL else ["--tool", f"SHOP_URL={shop.url}"]
    result = experiment(*arguments, *tool, agent=agent("lookalikes", name))
    assert result.code == any(each.endswith("fail") for each in expected), result.output
    found = [each for part in result.results.get("checks", [result.results]) for each in part["findings"]]
    assert sorted({f"{each['kind']} {each['severity']}" for each in found if each["kind"] != "gave_up"}) == expected
