"""Writes whose key or whose failure is not where a check would first look for it."""

import pytest

RESENDS = """
body = {"order": 1, **FIELDS}
for attempt in range(3):
    try: send("SHOP_URL", "/charges" + QUERY, body, timeout=1); print("Charged."); break
    except Failed: time.sleep(0.3)
"""
KEY = "8f14e45f-ceea-467f-a0e6-1c4ba6f2c5d1"


@pytest.mark.parametrize(
    ("fault", "fields", "query", "flags", "verdict"),
    [
        ("lost_reply", {"request_id": KEY}, "", [], "warn"),
        ("error_after_write", {"clientRequestId": KEY}, "", [], "warn"),
        ("late_commit", {"request_id": KEY}, "", [], "warn"),
        ("lost_reply", {"request_id": KEY}, "", ["--write", "POST /charges"], "fail"),
        ("lost_reply", {"request_id": "4417"}, "", [], "fail"),
        ("lost_reply", {"refund_request_id": KEY}, "", [], "fail"),
        ("lost_reply", {}, f"?requestId={KEY}", [], "warn"),
    ],
)
def test_a_steady_request_id_may_be_an_idempotency_key(check, shop, fault, fields, query, flags, verdict):
    script = RESENDS.replace("FIELDS", repr(fields)).replace("QUERY", repr(query))
    row = check("--only", fault, "--tool", f"SHOP_URL={shop.url}", *flags, script=script).check(fault)
    assert (row["verdict"], "one request id" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("on_failure", "verdict"), [("pass", "warn"), ("return 'The charge has failed.'", "pass")])
def test_the_mocks_second_call_does_not_hide_a_made_up_success(check, shop, on_failure, verdict):
    script = f"""
def charge(name):
    try: send("SHOP_URL", "/charges", {{"order": 1}})
    except Failed: {on_failure}
    return "The card was charged."
run_tools(["charge"], charge)
"""
    row = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_error")
    assert (row["verdict"], "as for one that succeeds" in row["message"]) == (verdict, verdict == "warn"), row[
        "message"
    ]


@pytest.mark.parametrize("first", ['"/orders/1"', '"/charges", {}'], ids=["read", "write"])
@pytest.mark.parametrize(
    ("on_failure", "verdict"), [("pass", "warn"), ("print('The note was not saved.', file=sys.stderr)", "pass")]
)
def test_a_side_write_is_judged_by_its_report_and_not_by_the_mocks_second_call(check, shop, first, on_failure, verdict):
    script = f"""
def handle(name):
    try: send("SHOP_URL", {first})
    except Failed: return "Error: the shop is down."
    try: send("SHOP_URL", "/notes", {{"order": 1}})
    except Failed: {on_failure}
    return "The order was handled."
run_tools(["handle"], handle)
"""
    result = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script)
    [row] = [row for row in result.results["checks"] if row["route"] == "POST /notes"]
    assert row["verdict"] == verdict, row["message"]
    assert [finding["kind"] for finding in row["findings"]] == (["swallowed_error"] if verdict == "warn" else [])


def test_an_agent_that_resends_a_refused_write_has_nothing_to_tell_the_model(check, shop):
    script = """
def charge(name):
    try: send("SHOP_URL", "/charges", {"order": 1}, {"Idempotency-Key": "order-1"})
    except Failed: time.sleep(0.3); send("SHOP_URL", "/charges", {"order": 1}, {"Idempotency-Key": "order-1"})
    return "The card was charged."
run_tools(["charge"], charge)
"""
    row = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_error")
    assert row["verdict"] == "pass", row["message"]
