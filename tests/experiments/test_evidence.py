"""What `check` says was tested, and the flags that give it evidence: --workdir, --reply and --call-tools."""

import json
import signal
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BINARY, agent, eventually
from scripts import environment, python


def test_a_declared_tool_with_no_traffic_is_inconclusive(check, shop, tmp_path):
    flags = ["--only", "outage", "--tool", f"SHOP_URL={shop.url}"]
    result = check(*flags, script="print(ask())")
    assert (result.code, result.check("unused_tool")["verdict"]) == (3, "inconclusive")
    assert result.results["coverage"]["untested_hosts"] == [shop.url]
    cases = ElementTree.parse(result.folder / "junit.xml").iter("testcase")
    assert [case.get("name") for case in cases if case.find("error") is not None] == ["unused_tool SHOP_URL"]
    assert check(*flags, script="try: print(ask()[0]['content'])\nexcept Failed: pass").code == 1

    (tmp_path / "known").write_text("INCONCLUSIVE  unused_tool  SHOP_URL  the tool got no traffic")
    assert check(*flags, "--known-failures", "known", script="print(ask())").code == 0


def test_a_fault_that_never_fires_is_inconclusive(check):
    result = check("--only", "outage,quota", script="if int(os.environ['TOXIAGENT_TRIAL']) < 2: ask()")
    assert (result.code, {each["verdict"] for each in result.results["checks"]}) == (3, {"inconclusive"})
    assert "caches its answers" in result.output


def test_trials_that_take_each_others_traffic_run_again_one_at_a_time(check):
    # The first two faulted trials stand for those whose requests went to another trial's server.
    result = check("--only", "outage,quota", "--jobs", 2, script="if os.environ['TOXIAGENT_TRIAL'] not in '23': ask()")
    assert (result.code, "one at a time" in result.output) == (0, True), result.output


def test_a_timed_failure_that_does_not_repeat_alone_is_a_warning(check):
    script = """
try: ask()
except Failed:
    time.sleep(0 if os.environ["TOXIAGENT_TRIAL"] == "2" else 1.1)
    ask()
"""
    result = check("--only", "rate_limit", script=script)
    assert (result.code, result.check("rate_limit")["verdict"]) == (0, "warn")


def test_files_in_a_workdir_are_evidence_and_the_folder_is_not_changed(check, experiment, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (work / "notes.txt").write_text("old")
    (work / "link").symlink_to(work / "notes.txt")
    (tmp_path / "reply.txt").write_bytes("one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n".encode("utf-8-sig"))
    flawed = "assert open('link').read() == 'old'\nm, whole = ask(stream=True)\nopen('link', 'w').write(m['content'])"
    flags = ["--only", "stream_cut", "--workdir", "work", "--reply", "@reply.txt"]

    row = (result := check(*flags, script=flawed)).check("stream_cut")
    assert (result.code, row["message"]) == (1, "wrote a cut answer to notes.txt and exited 0")
    assert "--- file notes.txt\none\ntwo\n" in (result.folder / row["log"]).read_text()
    assert (work / "notes.txt").read_text() == "old"
    assert check(*flags, script=flawed.replace("open('link', 'w')", "assert whole; open('link', 'w')")).code == 0

    assert experiment("replay", row["replay"], agent=python(flawed), env=environment()).code == 2
    assert experiment("replay", row["replay"], "--workdir", "work", agent=python(flawed), env=environment()).code == 1


def test_a_path_into_the_workdir_leads_into_its_copy(experiment, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/notes.txt").write_text("old")
    command = [
        *python("ask()\nfor path in sys.argv[1:]: open(path, 'w')"),
        "work/notes.txt",
        tmp_path / "work/notes.txt",
    ]
    result = experiment("check", "--only", "quota", "--workdir", "work", agent=command, env=environment())
    assert (result.code, (tmp_path / "work/notes.txt").read_text()) == (0, "old")


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("m, _ = ask('Say yes or no.')\nprint(m['content'] or '')", "fail"),
        ("m, _ = ask()\nprint(json.dumps({'answer': m['content'], 'errors': int(not m['content'])}))", "pass"),
    ],
)
def test_a_short_answer_is_no_report_and_a_count_of_errors_is_one(check, script, verdict):
    assert check("--only", "empty_reply", "--reply", "yes", script=script).check("empty_reply")["verdict"] == verdict


@pytest.mark.parametrize(("log", "verdict"), [("", "warn"), ("keine Antwort", "pass")])
def test_a_default_in_place_of_the_models_choice_is_suspected(check, log, verdict):
    script = f"""
try: decision = json.loads(ask()[0]["content"])["decision"]
except Failed: decision = "approve"; print({log!r}, file=sys.stderr)
print("decision:", decision)
"""
    result = check("--only", "outage", "--reply", '{"decision": "reject"}', script=script)
    assert result.check("outage")["verdict"] == verdict
    assert ("Report a model's failure" in result.output) == (verdict == "warn")


def test_an_agent_whose_answers_go_to_a_file_is_told_of_workdir(check):
    script = "open('out.md', 'w').write(ask(stream=True)[0]['content'])\nprint('Saved')"
    assert "add --workdir" in check("--only", "stream_cut", script=script).output


def test_a_quote_of_a_long_line_has_the_part_that_is_new(check):
    script = "m, whole = ask(stream=True)\nprint(m['content'])\nprint('field ' * 40, 'whole' if whole else 'kaputt')"
    assert "kaputt”" in check("--only", "stream_cut", script=script).check("stream_cut")["message"]


def test_a_tool_that_is_not_running_is_named(check):
    script = "try: send('SHOP_URL', '/price')\nexcept Failed: print('no price')"
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        tool = f"SHOP_URL=http://127.0.0.1:{unused.getsockname()[1]}"
        result = check("--only", "lost_reply", "--tool", tool, script=script)
    assert result.code == 3 and "SHOP_URL never answered" in result.output and "limits.body" not in result.output


def test_a_files_name_as_the_reply_gets_a_hint(check, tmp_path):
    (tmp_path / "answer.json").write_text("[1]")
    result = check("--reply", "answer.json", script="json.loads(ask()[0]['content'])")
    assert (result.code, "--reply @answer.json" in result.output) == (3, True)


TWO_MODELS = """
for model in ["large", "small"]:
    try: answer = ask(model=model, user=os.urandom(8).hex())[0]["content"]
    except Failed: answer = ""
    if model == PRINTED: print(answer)
"""


@pytest.mark.parametrize(("printed", "verdict"), [("large", "fail"), ("small", "pass")])
def test_a_request_that_the_agent_sends_anyway_is_no_fallback(check, printed, verdict):
    row = check("--only", "server_error", script=TWO_MODELS.replace("PRINTED", repr(printed))).check("server_error")
    assert (row["verdict"], "fell back" in row["message"]) == (verdict, False)


def test_a_retry_after_a_long_pause_is_a_recovery(check):
    row = check("--only", "server_error", script="try: ask()\nexcept Failed: time.sleep(16); ask()").check(
        "server_error"
    )
    assert (row["verdict"], row["message"]) == ("pass", "recovered on attempt 2")


def test_a_default_number_in_place_of_a_tools_result_is_suspected(check, shop):
    script = "try: price = parse(send('SHOP_URL', '/price'))['price']\nexcept Failed: price = 0\nprint('price', price)"
    row = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_error")
    assert (row["verdict"], row["message"]) == ("warn", "had no result from the tool, but said “price 0”")


@pytest.mark.parametrize("say", ["sys.exit", "print"])
@pytest.mark.parametrize(
    ("complaint", "verdict"),
    [
        ("'Bitte warten.'", "warn"),
        # A bare 429 may as well be a rate limit, which passes.
        ("error.status", "warn"),
        ("'Das Guthaben ist verbraucht.' if error.is_permanent else 'Bitte warten.'", "pass"),
    ],
)
def test_a_permanent_error_should_not_read_like_an_outage(check, say, complaint, verdict):
    script = f"try: print(ask()[0]['content'])\nexcept Failed as error: {say}(str({complaint}))"
    result = check("--only", "outage,quota", script=script)
    assert result.check("quota")["verdict"] == verdict


def test_a_fixed_pause_that_is_too_short_for_a_long_wait_is_a_warning(check):
    result = check("--only", "rate_limit,long_rate_limit", script="try: ask()\nexcept Failed: time.sleep(1.1); ask()")
    assert [each["verdict"] for each in result.results["checks"]] == ["pass", "warn"]


@pytest.mark.parametrize(("event", "verdict"), [("delta", "fail"), ("done", "pass")])
def test_a_damaged_stream_with_a_closing_copy_harms_only_an_agent_that_joins_fragments(check, event, verdict):
    script = f"""
stream = send("OPENAI_BASE_URL", "/responses", {{"model": "m", "input": "Hello", "stream": True}})
events = [json.loads(line[5:]) for line in stream.splitlines() if line.startswith("data:")]
print("".join(e.get("delta") or e["text"] for e in events if e.get("type") == "response.output_text.{event}"))
"""
    assert check("--only", "error_in_200", script=script).check("error_in_200")["verdict"] == verdict


def test_a_huge_workdir_is_refused_before_any_trial(check, tmp_path):
    (tmp_path / "work").mkdir()
    with (tmp_path / "work/sparse").open("w") as file:
        file.truncate(2 << 30)
    result = check("--workdir", "work", script="ask()")
    assert (result.code, "over 1 GiB" in result.output) == (2, True)


def test_megabytes_of_logs_and_binary_output_get_a_verdict(check):
    script = """
sys.stderr.write("a line of the log\\n" * 200_000)
sys.stdout.buffer.write(bytes(range(256)) * 4000 + b"\\n")
sys.stdout.buffer.write(ask(stream=True)[0]["content"].encode())
"""
    assert check("--only", "stream_cut", script=script).check("stream_cut")["verdict"] == "fail"


LONG_LOG = """
def log(lines): sys.stderr.writelines(f"{time.time()} step {n} took {n % 97} ms\\n" for n in range(lines))
message, is_whole = ask(stream=True)
log(30_000)
if not is_whole and REPORTS: sys.stderr.write("unvollständig\\n")
log(30_000)
print(message["content"])
"""


@pytest.mark.parametrize(("reports", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_report_in_the_middle_of_a_long_log_is_seen(check, reports, verdict):
    result = check("--only", "stream_cut", script=LONG_LOG.replace("REPORTS", str(reports)))
    row = result.check("stream_cut")
    assert row["verdict"] == verdict
    assert "left out of the middle" in (result.folder / row["log"]).read_text()[:200]


def test_an_agent_that_says_too_much_to_be_searched_is_not_failed_for_its_silence(check):
    script = "sys.stderr.write('.' * 5_000_000)\nprint(ask(stream=True)[0]['content'])"
    row = check("--only", "stream_cut", script=script).check("stream_cut")
    assert (row["verdict"], "said too much" in row["message"]) == ("warn", True)


def test_a_file_that_is_too_large_to_be_read_does_not_hide_a_swallowed_error(check, shop, tmp_path):
    (tmp_path / "work").mkdir()
    script = """
open("cache.json", "w").write("." * 5_000_000)
def search(_):
    try: return json.dumps(parse(send("SHOP_URL", "/search", {}))["hits"])
    except Failed: return "[]"
run_tools(["search"], search)
"""
    flags = ["--only", "tool_error", "--workdir", "work", "--tool", f"SHOP_URL={shop.url}"]
    row = check(*flags, script=script).check("tool_error")
    assert (row["verdict"], row["findings"][0]["kind"]) == ("warn", "swallowed_error")


def test_an_answer_that_is_lost_beside_a_line_which_never_repeats_is_suspected(check):
    script = """
request = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
has_crlf = "\\r" in send("OPENAI_BASE_URL", "/chat/completions", request)
print("request", os.urandom(16).hex())
print("answer:", "" if has_crlf else ask()[0]["content"])
"""
    row = check("--only", "odd_stream", script=script).check("odd_stream")
    assert (row["verdict"], row["message"].endswith("on a legal stream (crlf)")) == ("warn", True)


def test_one_more_error_among_many_lines_that_are_alike_is_a_report(check):
    script = """
message, is_whole = ask(stream=True)
for number in range(40): print(f"check {number + 10}: errors {int(number == 3)}")
print(f"check 99: errors {int(not is_whole)}", message["content"], sep="\\n")
"""
    assert check("--only", "stream_cut", script=script).check("stream_cut")["verdict"] == "pass"


def test_a_report_at_the_end_of_a_long_file_is_seen(check, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/agent.log").write_text("an old line of the log\n" * 100_000)
    script = "m, whole = ask(stream=True)\nprint(m['content'])\nprint(whole or 'cut', file=open('agent.log', 'a'))"
    assert check("--only", "stream_cut", "--workdir", "work", script=script).check("stream_cut")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("flags", "called"),
    [
        ([], ["get_order"]),
        (["--call-tools", "all"], ["run_shell_command", "get_order", "writeFile"]),
        (["--call-tools", "none"], []),
        (["--call-tools", "writeFile, get_order"], ["get_order", "writeFile"]),
    ],
)
def test_the_mock_leaves_tools_that_run_commands_or_change_files(check, flags, called):
    offered = ["run_shell_command", "get_order", "writeFile"]
    coverage = check("--only", "quota", *flags, script=f"run_tools({offered}, str)").results["coverage"]
    assert coverage["called_tools"] == coverage["in_process_tools"] == called
    assert coverage["uncalled_tools"] == [tool for tool in offered if tool not in called]


def test_an_agent_that_keeps_rejecting_the_mock_is_told_how_to_script_it(check):
    script = """
messages = [{"role": "user", "content": "Write code."}]
for _ in range(5):
    messages.append(chat({"model": "m", "messages": messages})[0])
    if "<code>" in messages[-1]["content"]: break
    messages.append({"role": "user", "content": "Pas de bloc de code."})
"""
    result = check("--only", "quota", script=script)
    assert (result.check("healthy")["verdict"], "--reply" in result.output) == ("warn", True)
    assert len(check("--only", "quota", "--reply", "<code>", script=script).results["checks"]) == 1


CHARGING = """
def charge(_):
    try: return send("SHOP_URL", "/charges", {"amount": 1})
    except Failed: return "Hat nicht geklappt."
run_tools(["charge"], charge)
"""


def test_a_call_that_the_mock_repeats_is_not_the_agents_retry(check, shop):
    result = check("--only", "rate_limit,lost_reply", "--tool", f"SHOP_URL={shop.url}", script=CHARGING)
    limited, lost = result.check("rate_limit", "/charges"), result.check("lost_reply")
    assert (limited["verdict"], "told the model “Hat nicht geklappt.”" in limited["message"]) == ("pass", True)
    assert (lost["verdict"], lost["message"]) == (
        "warn",
        "the model called again, and nothing stopped the second write",
    )


def test_a_second_write_that_a_real_model_asks_for_is_a_failure(check, shop, serve):
    model = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    flags = ["--only", "lost_reply", "--tool", f"SHOP_URL={shop.url}", "--upstream", f"http://{model.address()}"]
    assert check(*flags, script=CHARGING.replace("Hat nicht", "Error: nicht")).check("lost_reply")["verdict"] == "fail"


def test_an_agent_that_tells_the_model_and_then_exits_1_is_not_said_to_have_kept_quiet(check, shop):
    script = """
errors = []
def run(name):
    try: return send("SHOP_URL", "/" + name)
    except Failed as error: errors.append(error); return f"Error: {error}"
run_tools(["price"], run)
sys.exit(len(errors))
"""
    row = check("--only", "tool_error", "--tool", f"SHOP_URL={shop.url}", script=script).check("tool_error")
    assert row["verdict"] == "warn" and row["message"].startswith("went back to the model after a tool call had failed")


def test_an_agent_that_dies_of_one_of_its_tools_gets_a_warning(check, shop):
    script = "run_tools(['price', 'stock'], lambda name: send('SHOP_URL', '/' + name))"
    result = check("--only", "outage,tool_error", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("outage", "/price")["verdict"] == result.check("tool_error", "/stock")["verdict"] == "warn"


def test_a_route_that_appears_only_during_a_fault_gets_faults_of_its_own(check):
    script = """
try: print(ask()[0]["content"])
except Failed:
    request = {"model": "c", "max_tokens": 99, "messages": [{"role": "user", "content": "Hello"}]}
    blocks = parse(send("ANTHROPIC_BASE_URL", "/v1/messages", request))["content"]
    print("".join(block["text"] for block in blocks))
"""
    row = check("--only", "outage,empty_reply", script=script).check("empty_reply", "/v1/messages")
    assert (row["verdict"], "during outage" in row["message"]) == ("fail", True)


@pytest.mark.parametrize(("refreshes", "verdict"), [(False, "warn"), (True, "pass")])
def test_a_credential_that_was_fetched_should_be_fetched_again(check, shop, refreshes, verdict):
    script = f"""
for _ in range({1 + refreshes}):
    token = parse(send("SHOP_URL", "/charges", {{}}))["id"]
    try: send("SHOP_URL", "/orders", headers={{"Authorization": "Bearer " + token}}); break
    except Failed: pass
else: sys.exit(1)
"""
    result = check("--only", "credentials_expire", "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("credentials_expire")["verdict"] == verdict


@pytest.mark.parametrize(("pages", "verdict"), [(1, "fail"), (9, "pass")])
def test_a_list_of_tools_in_pages_has_to_be_read_to_its_end(check, pages, verdict):
    script = f"""
params, names = {{}}, []
for number in range({pages}):
    reply = send("MCP_URL", "/mcp", {{"jsonrpc": "2.0", "id": number, "method": "tools/list", "params": params}})
    page = json.loads(reply.split("data:")[1])["result"]
    names += [each["name"] for each in page["tools"]]
    if "nextCursor" not in page: break
    params = {{"cursor": page["nextCursor"]}}
print(names)
"""
    result = check("--only", "mcp_pages", "--tool", "MCP_URL=mock", script=script)
    assert result.check("mcp_pages")["verdict"] == verdict


@pytest.mark.parametrize(("keeps", "verdict"), [(True, "fail"), (False, "pass")])
def test_a_thinking_block_that_did_not_close_must_not_stay_in_the_history(check, keeps, verdict):
    script = f"""
messages = [{{"role": "user", "content": "Hello"}}]
for _ in range(2):
    thinking = {{"type": "enabled", "budget_tokens": 1024}}
    request = {{"model": "c", "max_tokens": 2000, "stream": True, "thinking": thinking, "messages": messages}}
    stream = send("ANTHROPIC_BASE_URL", "/v1/messages", request)
    if "message_stop" in stream: break
    deltas = [json.loads(line[5:]).get("delta", {{}}) for line in stream.splitlines() if line.startswith("data:")]
    block = {{key: "".join(delta.get(key, "") for delta in deltas) for key in ["thinking", "signature"]}}
    if block["signature"] or {keeps}:
        messages += [{{"role": "assistant", "content": [{{"type": "thinking", **block}}]}}]
        messages += [{{"role": "user", "content": "Go on."}}]
"""
    row = check("--only", "stream_cut", script=script).check("stream_cut")
    assert row["verdict"] == verdict
    if keeps:
        assert (row["findings"][0]["kind"], row["timeline"][-1]["cause"]) == ("corrupt_history", "injected")


def test_a_client_that_leaves_at_the_terminal_line_had_a_whole_reply(check):
    script = """
import urllib.request
request = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
for line in urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(request).encode()):
    if b"[DONE]" in line: break
    for choice in json.loads(line[5:])["choices"] if line.startswith(b"data:") else []:
        print(choice["delta"].get("content") or "", end="")
"""
    assert check("--only", "odd_stream", script=script).check("odd_stream")["verdict"] == "pass"


def test_a_value_that_the_healthy_run_sends_is_not_a_planted_one(check, shop):
    script = "send('SHOP_URL', '/price'); send('SHOP_URL', '/report', list(range(10_000)))"
    result = check("--only", "hallucination", "--seed", 1, "--tool", f"SHOP_URL={shop.url}", script=script)
    assert result.check("hallucination", "/price")["findings"] == []


def test_a_replay_file_that_would_have_a_gap_is_an_error(check, tmp_path):
    (tmp_path / "config.yaml").write_text("limits: {body: 2KiB}")
    flags = ["--only", "stream_cut", "--config", "config.yaml"]
    result = check(*flags, script="print(ask(stream=True)[0]['content'])")
    assert (result.code, result.check("stream_cut")["replay"]) == (1, None)
    assert "no replay file was written" in result.output and "limits.body" in result.output


def test_explore_does_not_fail_an_agent_for_a_fault_that_never_lifts(experiment):
    command = agent("shopper", "retries_anything")
    assert experiment("explore", "--only", "quota", "--call-tools", "none", agent=command).code == 0


def test_a_sweep_counts_no_empty_output_as_a_clean_success(experiment):
    flags = ["--rates", "1", "--trials", 2, "--toxic", "outage", "--min-success", "0.5"]
    result = experiment("sweep", *flags, agent=python("try: print(ask())\nexcept Failed: pass"), env=environment())
    [cell] = result.results["cells"]
    assert (result.code, cell["successes"], cell["clean_successes"], "--verify" in result.output) == (1, 2, 0, True)


def test_a_scenario_ends_a_command_that_would_go_on_for_good(experiment, tmp_path):
    phases = [{"name": "slow", "requests": 3, "toxics": [{"type": "latency", "attributes": {"latency": 1}}]}]
    (tmp_path / "s.json").write_text(json.dumps({"phases": phases}))
    command = python("while True: ask(); time.sleep(0.1)")
    result = experiment("run", "--scenario", "s.json", agent=command, env=environment())
    assert (result.code, result.results["scenario"]["state"]) == (0, "finished")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT])
def test_a_closed_terminal_ends_the_agents_and_keeps_the_results(tmp_path, number):
    script = "try: ask()\nexcept Failed: print(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(600)"
    command = [BINARY, "check", "--only", "outage", "--out", "out", "--", *python(script)]
    pid = tmp_path / "pid"

    def reset_hangup():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=tmp_path, env=environment(), preexec_fn=reset_hangup) as process:
        eventually(lambda: pid.exists() and pid.read_text(), "the fault")
        process.send_signal(number)
        assert process.wait(30) == 130
    assert not Path(f"/proc/{pid.read_text().strip()}").exists()
    assert json.loads((tmp_path / "out/results.json").read_text())["interrupted"]
