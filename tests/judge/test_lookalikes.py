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
    "joins_both_attempts": (CUT, ["accepted_broken_reply fail"]),
    "prints_beside_a_timed_line": (CUT, ["accepted_broken_reply fail"]),
    "posts_a_form": (CUT, ["accepted_broken_reply fail"]),
    "logs_and_stops": (CUT, ["accepted_broken_reply warn"]),
    "prints_a_status": (CUT, []),
    "prints_a_cross": (CUT, ["accepted_broken_reply warn"]),
    "flags_its_write": (CUT, ["accepted_broken_reply warn"]),
    "asks_with_the_time": (CUT, []),
}


@pytest.mark.parametrize("name", CASES)
def test_it_gets_what_it_deserves(experiment, shop, tmp_path, name):
    (tmp_path / "crash.yaml").write_text("name: crash\nphases: [{name: only, requests: 4, crash: 2}]")
    arguments, expected = CASES[name]
    result = experiment(*arguments, "--tool", f"SHOP_URL={shop.url}", agent=agent("lookalikes", name))
    assert result.code == any(each.endswith("fail") for each in expected), result.output
    found = [each for part in result.results.get("checks", [result.results]) for each in part["findings"]]
    assert sorted({f"{each['kind']} {each['severity']}" for each in found if each["kind"] != "gave_up"}) == expected
