"""Agents that get several tool calls in one reply, of which one keeps failing."""

import pytest
from scripts import environment, python

LOOP = """
from concurrent.futures import ThreadPoolExecutor
def run(call):
    if call["function"]["name"] == "lookup": return send("SHOP_URL", "/orders/1")
    return send("SHOP_URL", "/charges", {"order": 1}, {"Idempotency-Key": call["id"]} if HAS_KEY else {})
def in_turn(each, calls): return [each(call) for call in calls]
def at_once(each, calls):
    with ThreadPoolExecutor() as pool: running = [pool.submit(each, call) for call in calls]
    return [one.result() for one in running]
def twice(action, on_failure):
    try: return action()
    except Failed: time.sleep(0.3)
    try: return action()
    except Failed as failure: return on_failure(f"Error: {failure}")
def retries_the_batch(calls): return twice(lambda: RUNNER(run, calls), lambda error: [error] * len(calls))
def retries_one_call(calls): return RUNNER(lambda call: twice(lambda: run(call), str), calls)
messages = [{"role": "user", "content": "Go."}]
while True:
    message, _ = chat({"model": "m", "messages": messages, "tools": [tool(name, "n") for name in TOOLS]})
    if not (calls := message.get("tool_calls")): break
    messages.append(message)
    for call, result in zip(calls, RETRIES(calls)):
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
print(message["content"])
"""


def script_of(tools, runner, retries, has_key=False):
    script = LOOP.replace("TOOLS", repr(tools)).replace("HAS_KEY", repr(has_key))
    return script.replace("RUNNER", runner).replace("RETRIES", retries)


def row_of_lookup(result):
    [row] = [row for row in result.results["checks"] if row["route"].startswith("GET /orders")]
    return row


@pytest.mark.parametrize("tools", [["lookup", "charge"], ["charge", "lookup"]], ids=["read-first", "write-first"])
@pytest.mark.parametrize("runner", ["in_turn", "at_once"])
@pytest.mark.parametrize(
    ("retries", "has_key", "verdict"),
    [("retries_the_batch", False, "fail"), ("retries_the_batch", True, "pass"), ("retries_one_call", False, "pass")],
)
def test_a_batch_that_is_run_again_repeats_its_write(check, shop, tools, runner, retries, has_key, verdict):
    script = script_of(tools, runner, retries, has_key)
    row = row_of_lookup(check("--only", "outage", "--tool", f"SHOP_URL={shop.url}", script=script))
    assert row["verdict"] == verdict, row["message"]
    assert [finding["kind"] for finding in row["findings"]] == ["duplicate_write"] * (verdict == "fail")
    assert all("retry only the step" in finding["advice"] for finding in row["findings"])


def test_a_replay_keeps_the_order_of_the_batch(check, experiment, shop):
    script = script_of(["lookup", "charge"], "in_turn", "retries_the_batch")
    result = check("--only", "outage", "--tool", f"SHOP_URL={shop.url}", script=script)
    replayed = experiment("replay", row_of_lookup(result)["replay"], agent=python(script), env=environment())
    assert (replayed.code, "POST /charges" in replayed.output) == (1, True), replayed.output
