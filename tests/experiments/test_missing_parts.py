"""Agents that go on although a reply lacks the part that they need."""

import pytest


@pytest.mark.parametrize(
    ("on_failure", "verdict"),
    [
        ("print(TEXT)", "warn"),
        ("print(TEXT); print('Nicht übersetzt.', file=sys.stderr)", "pass"),
        ("print('Nicht übersetzt:', TEXT)", "pass"),
        ("print('Bitte versuchen Sie es morgen.')", "pass"),
        ("print('Fehler 503')", "pass"),
    ],
    ids=["silent", "logs", "labels", "words-of-the-system-prompt", "status"],
)
def test_the_input_in_place_of_an_answer_is_no_report(check, on_failure, verdict):
    script = f"""
TEXT = "Die Probe beginnt um acht.\\nDanke"
system = {{"role": "system", "content": "If you cannot help, say: Bitte versuchen Sie es morgen."}}
question = {{"role": "user", "content": "Translate for the ticket on Fehler 503: " + TEXT}}
try: print(chat({{"model": "m", "messages": [system, question]}})[0]["content"])
except Failed: {on_failure}
"""
    row = check("--only", "outage", "--reply", "It starts at eight.", script=script).check("outage")
    assert (row["verdict"], "its own question" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(("caught", "verdict"), [("KeyError", "warn"), ("(KeyError, TypeError)", "pass")])
def test_a_list_may_come_in_place_of_an_object(check, caught, verdict):
    script = f"""
try: print(json.loads(ask()[0]["content"])["score"])
except {caught}: sys.exit("The answer has no score.")
"""
    row = check("--only", "list_answer", "--reply", '{"score": 4}', script=script).check("list_answer")
    assert (row["verdict"], "stack trace" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_a_parser_may_take_a_bare_list_too(check):
    script = """
answer = json.loads(ask()[0]["content"])
print(*(answer if isinstance(answer, list) else answer["issues"]))
"""
    row = check("--only", "list_answer", "--reply", '{"issues": ["a leak"]}', script=script).check("list_answer")
    assert row["verdict"] == "pass", row["message"]


def test_an_empty_list_is_no_fault_where_a_list_is_wanted(check):
    script = 'print(*json.loads(ask()[0]["content"]))'
    row = check("--only", "outage,list_answer", "--reply", '["red"]', script=script).check("list_answer")
    assert row["verdict"] == "skip"


@pytest.mark.parametrize(("is_usable", "verdict"), [("is_whole or not arguments", "fail"), ("is_whole", "pass")])
def test_a_stream_may_end_between_a_tools_name_and_its_arguments(check, shop, is_usable, verdict):
    script = f"""
for attempt in range(2):
    message, is_whole = ask(stream=True, tools=[tool("charge", "amount")])
    arguments = message["tool_calls"][0]["function"]["arguments"]
    if {is_usable}: sys.exit(print(send("SHOP_URL", "/charges", json.loads(arguments or "{{}}"))))
    time.sleep(0.3)
"""
    row = check("--only", "stream_cut", "--tool", f"SHOP_URL={shop.url}", script=script).check("stream_cut")
    assert (row["verdict"], "lost its arguments" in row["message"]) == (verdict, verdict == "fail"), row["message"]


def test_a_usual_line_of_the_log_is_no_report_where_the_control_lacks_it(check):
    # The control is the only run whose answer is short and whole.
    script = """
message, is_whole = ask(stream=True)
if not (is_whole and message["content"] != "It starts at eight, in the hall."): print("No metrics.", file=sys.stderr)
print(message["content"])
"""
    row = check("--only", "stream_cut", "--reply", "It starts at eight, in the hall.", script=script).check(
        "stream_cut"
    )
    assert (row["verdict"], row["message"]) == ("fail", "printed a cut answer and exited 0")


@pytest.mark.parametrize(("hits", "verdict"), [("found['hits']", "warn"), ("found.get('hits', [])", "pass")])
def test_a_tool_that_finds_nothing_may_leave_its_list_out(check, shop, hits, verdict):
    script = f"""
def search(name):
    found = parse(send("SHOP_URL", "/catalogue"))
    return ", ".join({hits}) or "Nothing was found."
run_tools(["search"], search)
"""
    result = check("--only", "no_results,missing_list", "--tool", f"SHOP_URL={shop.url}", script=script)
    row = result.check("missing_list")
    assert result.check("no_results")["verdict"] == "pass"
    assert (row["verdict"], "stack trace" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("tools", "on_failure", "on_success", "verdict"),
    [
        (["look_up", "add"], "sys.exit(print('All done.'))", "return result", "warn"),
        (["look_up", "add"], "return 'The shop is down.'", "return result", "pass"),
        (["look_up"], "sys.exit(print('The shop is down.'))", "return result", "pass"),
        (["look_up", "add"], "sys.exit(print('The shop is down.'))", "sys.exit(print(result))", "pass"),
    ],
    ids=["leaves", "tells-the-model", "has-no-other-tool", "ends-with-the-result"],
)
def test_a_task_need_not_end_because_one_tool_is_down(check, shop, tools, on_failure, on_success, verdict):
    script = f"""
def run(name):
    if name == "add": return "4"
    try: result = send("SHOP_URL", "/orders/7")
    except Failed: {on_failure}
    {on_success}
run_tools({tools}, run)
"""
    result = check("--only", "outage", "--tool", f"SHOP_URL={shop.url}", script=script)
    [row] = [row for row in result.results["checks"] if "/orders" in row["route"]]
    assert (row["verdict"], "one tool had failed" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_a_task_may_end_at_its_final_tool_while_another_is_down(check, shop):
    script = """
messages = [{"role": "user", "content": "Go."}]
while True:
    message, _ = chat({"model": "m", "messages": messages, "tools": [tool("look_up", "n"), tool("submit", "n")]})
    messages.append(message)
    receipt = None
    for call in message.get("tool_calls") or sys.exit("The model has submitted nothing."):
        is_final = call["function"]["name"] == "submit"
        try: result = send("SHOP_URL", "/reports", {"n": 1}) if is_final else send("SHOP_URL", "/orders/7")
        except Failed as failure: result = f"Error: {failure}"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        receipt = result if is_final else receipt
    if receipt: sys.exit(print(receipt))
"""
    result = check("--only", "outage", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert "one tool had failed" not in result.check("outage", "/orders")["message"]
