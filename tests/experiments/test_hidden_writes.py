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
