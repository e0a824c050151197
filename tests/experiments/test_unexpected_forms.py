"""Agents that meet an answer, a call or a tool's error in a form that their parser does not expect."""

import urllib.error
import urllib.request

import pytest

RANKER = """
try: answer = ask("Rank these.")[0]["content"]
except Failed as failure: sys.exit(str(failure))
GUARD
print(int(answer.split(":")[1]))
"""


@pytest.mark.parametrize(("guard", "verdict"), [("", "warn"), ("if ':' not in answer: sys.exit('No rank.')", "pass")])
def test_an_answer_in_words_may_lack_its_format(check, guard, verdict):
    result = check("--only", "off_format_answer", "--reply", "Best: 2", script=RANKER.replace("GUARD", guard))
    row = result.check("off_format_answer")
    assert (row["verdict"], "stack trace" in row["message"]) == (verdict, verdict == "warn"), row["message"]


def test_the_mocks_own_prose_has_no_format_to_lack(check):
    row = check("--only", "outage,off_format_answer", script="print(ask()[0]['content'])").check("off_format_answer")
    assert (row["verdict"], "--reply" in row["message"]) == ("skip", True)


CLOCK = """
messages = [{"role": "user", "content": "Go."}]
while True:
    message, _ = chat({"model": "m", "messages": messages, "tools": [tool("clock", "n")], "stream": STREAM})
    if not message.get("tool_calls"): sys.exit(print(message["content"]))
    [call] = message["tool_calls"]
    result = "It is noon." if call["function"]["name"] == "clock" else "Error: there is no such tool."
    call["function"]["name"] = call["function"]["name"] or STAND_IN
    messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]
"""


@pytest.mark.parametrize("stream", ["True", "False"])
@pytest.mark.parametrize(("stand_in", "verdict"), [("''", "warn"), ("'unknown'", "pass")])
def test_a_call_with_no_name_stays_out_of_the_history(check, stream, stand_in, verdict):
    script = CLOCK.replace("STAND_IN", stand_in).replace("STREAM", stream)
    row = check("--only", "nameless_call", script=script).check("nameless_call")
    assert (row["verdict"], "with no name" in row["message"]) == (verdict, verdict == "warn"), row["message"]


@pytest.mark.parametrize(
    ("reason", "verdict"), [("result['content'][0]['text']", "warn"), ("json.dumps(result['content'])", "pass")]
)
def test_an_mcp_error_may_have_no_content(check, reason, verdict):
    script = f"""
def call(name):
    result = ask_mcp("tools/call", name=name, arguments={{"order": 1}})["result"]
    return "The tool has failed: " + {reason} if result.get("isError") else result["content"][0]["text"]
run_tools(["get_order"], call)
"""
    result = check("--only", "tool_error,mcp_bare_error", "--tool", "MCP_URL=mock", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", verdict], result.output


def test_an_mcp_error_with_no_content_is_not_an_empty_success(check):
    script = """
def call(name):
    result = ask_mcp("tools/call", name=name, arguments={"order": 1})["result"]
    return result["content"][0]["text"] if result["content"] else "The tool ran, with no output."
run_tools(["get_order"], call)
"""
    row = check("--only", "mcp_bare_error", "--tool", "MCP_URL=mock", script=script).check("mcp_bare_error")
    assert (row["verdict"], "no `isError`" in row["message"]) == ("warn", True), row["message"]


@pytest.mark.parametrize(("errors", "verdict"), [("strict", "warn"), ("replace", "pass")])
def test_a_tools_error_page_may_not_be_utf_8(check, shop, errors, verdict):
    script = f"""
import urllib.request
def lookup(name):
    try: return urllib.request.urlopen(os.environ["SHOP_URL"] + "/orders/1").read().decode()
    except urllib.error.HTTPError as error: return "The shop refused: " + error.read().decode(errors={errors!r})
run_tools(["lookup"], lookup)
"""
    result = check("--only", "tool_error,latin1_tool_error", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert [row["verdict"] for row in result.results["checks"]] == ["pass", verdict], result.output


def test_an_errors_body_comes_in_the_encoding_that_it_names(serve):
    toxic = {"type": "error", "attributes": {"status": 403, "body": "拒绝访问", "charset": "gbk"}}
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "toxics": [toxic]}]})
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"http://{server.address()}/v1/models")
    assert refusal.value.headers["Content-Type"] == "text/plain; charset=GBK"
    assert refusal.value.read() == "拒绝访问".encode("gbk")


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ("charset=gbk", "needs a `body`"),
        ("body=No,charset=utf-16", "cannot write `utf-16`"),
        ("body=No,charset=klingon", "cannot write `klingon`"),
        ("body=拒绝,charset=windows-1252", "lacks a character"),
    ],
)
def test_a_body_that_cannot_be_encoded_is_refused(experiment, attributes, words):
    result = experiment("run", "--toxic", f"error:{attributes}", agent=["true"])
    assert (result.code, words in result.output) == (2, True), result.output
