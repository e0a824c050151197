"""`check` as a CI gate: known failures, the config's `check` section, replays of a folder, and annotations."""

import json
import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness import BINARY, ROOT, agent, eventually
from scripts import PRELUDE, environment, python

CHAT = "POST /v1/chat/completions"
# BUGS picks its flaws: `cut` prints an unfinished answer, and `keyless` repeats a charge without a key.
AGENT = """
bugs = os.environ.get("BUGS", "").split()
try:
    message, is_whole = ask(stream=True)
    if not is_whole and "cut" not in bugs:
        sys.exit("The answer was cut.")
    headers = {} if "keyless" in bugs else {"Idempotency-Key": f"key-{os.getpid()}"}
    try:
        send("PAY_URL", "/charges", {"amount": 3}, headers)
    except Failed:
        time.sleep(0.3)
        send("PAY_URL", "/charges", {"amount": 3}, headers)
except Failed as failure:
    sys.exit(f"It failed: {failure}")
print(message["content"])
"""
PRINTS_CUT = 'print(ask(stream=True)[0]["content"])'
SOUND = 'message, is_whole = ask(stream=True)\nprint(message["content"]) if is_whole else sys.exit("It was cut.")'
UPDATE = ["--known-failures", "known.txt", "--update-known-failures"]


def rows(output, word):
    return [line.split()[1] for line in output.splitlines() if line.startswith(word + " ")]


def entries(file):
    return [line for line in file.read_text().splitlines() if line and not line.startswith("#")]


@pytest.fixture
def cli(tmp_path):
    """Runs the binary with no flag added."""

    def run(*words, **variables):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [BINARY, *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, env=environment() | variables, text=True, timeout=280, **options)

    return run


def test_an_agent_fails_is_adopted_gains_a_bug_and_is_fixed(cli, shop, tmp_path):
    (tmp_path / "agent.py").write_text(PRELUDE + AGENT)
    assert cli("init", "--check").returncode == 0
    config = tmp_path / "proxies.yaml"
    text = config.read_text().replace("http://localhost:9000", shop.url)
    config.write_text(
        re.sub(r"# (known_failures:|tool:|  PAY_URL:)", r"\1", text) + "  only: [stream_cut, lost_reply]\n"
    )
    known = tmp_path / "known-failures.txt"

    def run(*words, bugs):
        return cli(*words, "--", sys.executable, "-S", "agent.py", BUGS=bugs)

    assert "add --update-known-failures" in run("check", bugs="cut").stdout
    known.write_text("# Ask the payments team.\n")
    failed = run("check", bugs="cut")
    assert (failed.returncode, rows(failed.stdout, "FAIL")) == (1, ["stream_cut"]), failed.stdout

    adopted = run("check", "--update-known-failures", bugs="cut")
    assert "1 of those is a known failure" in adopted.stdout, adopted.stdout
    assert adopted.returncode == 0 and "1 added, 0 removed" in adopted.stdout, adopted.stdout
    line = f"FAIL  stream_cut  {CHAT}  proxy=model  printed a cut answer and exited 0"
    assert known.read_text() == f"# Ask the payments team.\n{line}\n"
    assert run("check", bugs="cut").returncode == 0

    caught = run("check", "--out", "caught", bugs="cut keyless")
    assert caught.returncode == 1 and "POST /charges: sent twice" in caught.stdout, caught.stdout
    # CI's folder is downloaded to another place.
    shutil.move(tmp_path / "caught", tmp_path / "downloaded")
    unfixed = run("replay", "downloaded", bugs="cut keyless")
    assert (unfixed.returncode, sorted(rows(unfixed.stdout, "FAIL"))) == (1, ["lost_reply", "stream_cut"])
    half = run("replay", "downloaded", bugs="cut")
    assert (half.returncode, rows(half.stdout, "FIXED")) == (0, ["lost_reply"]), half.stdout
    assert "(a known failure)" in half.stdout and "1 fixed, 1 still failing." in half.stdout
    whole = run("replay", "downloaded/results.json", bugs="")
    assert whole.returncode == 0 and "2 fixed, 0 still failing." in whole.stdout, whole.stdout

    shrinkable = run("check", bugs="")
    assert (shrinkable.returncode, rows(shrinkable.stdout, "FIXED")) == (0, ["stream_cut"]), shrinkable.stdout
    assert entries(known) == [line]
    assert "0 added, 1 removed" in run("check", "--update-known-failures", bugs="").stdout
    assert known.read_text() == "# Ask the payments team.\n"


def test_an_update_keeps_comments_line_endings_and_what_was_not_tried(check, tmp_path):
    before = f"# Zürich\r\n\r\nhang {CHAT}\r\n- stream_cut POST /fallback\r\nstream_cut {CHAT} # ticket 7\r\nquota"
    (tmp_path / "real.txt").write_bytes(before.encode())
    (tmp_path / "known.txt").symlink_to("real.txt")
    result = check("--only", "stream_cut,empty_reply", *UPDATE, script=SOUND)
    assert result.code == 0 and result.results["passed"], result.output
    assert result.results["fixed"] == [{"line": 5, "fault": "stream_cut", "route": CHAT, "verdict": "warn"}]
    kept, added = (tmp_path / "real.txt").read_bytes().decode().split("quota\r\n")
    assert kept == f"# Zürich\r\n\r\nhang {CHAT}\r\n- stream_cut POST /fallback\r\n# ticket 7\r\n"
    assert re.fullmatch(rf"FAIL  empty_reply  {CHAT}  [^\r\n]+\r\n", added)


def test_a_whole_check_removes_a_route_that_is_gone(check, tmp_path):
    (tmp_path / "proxies.yaml").write_text("check: {only: stream_cut}")
    (tmp_path / "known.txt").write_text("stream_cut POST /gone\nhealthy\nhang\n")
    assert "no longer applies" in check(*UPDATE, script=SOUND).output
    assert entries(tmp_path / "known.txt") == ["hang"]


def test_warnings_are_listed_only_under_strict_and_then_stay(check, tmp_path):
    flags = ["--only", "stream_cut", *UPDATE]
    assert check(*flags, script=SOUND).code == 0 and entries(tmp_path / "known.txt") == []
    assert check(*flags, "--strict", script=SOUND).code == 0
    [line] = entries(tmp_path / "known.txt")
    assert line.startswith(f"WARN  stream_cut  {CHAT}")
    assert "fixed" not in check(*flags, script=SOUND).results and entries(tmp_path / "known.txt") == [line]


def test_a_listed_warning_excuses_no_failure_and_a_listed_failure_nothing_untested(check, tmp_path):
    (tmp_path / "known.txt").write_text(f"WARN stream_cut {CHAT}\nFAIL outage {CHAT}\n")
    assert check("--only", "stream_cut", "--known-failures", "known.txt", script=PRINTS_CUT).code == 1
    silent = check("--only", "outage", *UPDATE, script="if int(os.environ['TOXIAGENT_TRIAL']) < 2: ask()")
    assert silent.code == 3 and "was not updated" in silent.output


def test_a_line_that_misses_its_failure_is_pointed_out(check, tmp_path):
    (tmp_path / "known.txt").write_text("# Typed.\nstream_cut /v1/chat/completions\n")
    result = check("--only", "stream_cut", "--known-failures", "known.txt", script=PRINTS_CUT)
    assert result.code == 1
    assert f"line 2 of the known failures matches no row: did you mean `stream_cut {CHAT}`?" in result.output


def test_a_misspelt_variable_and_a_tool_that_is_down_are_named(check, experiment, shop):
    script = """
def pay(_):
    try:
        return send("PAY_URL", "/charges", {})
    except Failed:
        time.sleep(0.3)
    try:
        return send("PAY_URL", "/charges", {})
    except Failed as failure:
        return f"It failed: {failure}"
run_tools(["pay"], pay)
"""
    misspelt = check("--only", "lost_reply", "--tool", f"PAYMENT_URL={shop.url}", script=script)
    assert misspelt.code == 3 and "nothing was sent to PAYMENT_URL" in misspelt.output, misspelt.output

    found = check("--only", "lost_reply", "--tool", f"PAY_URL={shop.url}", script=script)
    shop.shutdown()
    shop.server_close()
    down = experiment("replay", found.check("lost_reply")["replay"], agent=python(script), env=environment())
    assert down.code == 3 and "Its POST /charges failed" in down.output, down.output


def test_a_fault_that_is_skipped_in_a_partial_check_keeps_its_line(check, tmp_path):
    (tmp_path / "known.txt").write_text("lost_reply\n")
    assert "fixed" not in check("--only", "stream_cut,lost_reply", *UPDATE, script=SOUND).results
    assert entries(tmp_path / "known.txt") == ["lost_reply"]


def test_a_known_failure_of_one_tool_excuses_none_of_another_with_the_same_route(check, shop):
    script = """
for name in ["A_URL", "B_URL"]:
    headers = {{}} if name in {keyless} else {{"Idempotency-Key": f"{{name}}-{{os.getpid()}}"}}
    try:
        send(name, "/charges", {{"for": name}}, headers)
    except Failed:
        time.sleep(0.3)
        send(name, "/charges", {{"for": name}}, headers)
"""
    flags = ["--only", "lost_reply", "--tool", f"A_URL={shop.url}", "--tool", f"B_URL={shop.url}"]
    assert check(*flags, *UPDATE, script=script.format(keyless=["A_URL"])).code == 0
    result = check(*flags, "--known-failures", "known.txt", script=script.format(keyless=["A_URL", "B_URL"]))
    assert result.code == 1
    assert {row["proxy"]: row["excused"] for row in result.results["checks"]} == {"a_url": True, "b_url": False}


def test_a_written_line_names_its_own_route_whatever_that_is_called(check, tmp_path):
    names = ["it's #1", "it's #1 too"]
    routes = [{"name": name, "match": {"model": f"m{index}"}} for index, name in enumerate(names)]
    (tmp_path / "c.json").write_text(json.dumps({"proxies": [{"name": "p", "upstream": "mock", "routes": routes}]}))
    script = """
for model in ["m0", "m1"]:
    message, is_whole = ask(model, model, stream=True)
    print(message["content"]) if is_whole or model in {flawed} else sys.exit("It was cut.")
"""
    flags = ["--config", "c.json", "--only", "stream_cut", "--known-failures", "known.txt"]
    assert check(*flags, "--update-known-failures", script=script.format(flawed=["m1"])).code == 0
    assert check(*flags, script=script.format(flawed=["m1"])).code == 0
    result = check(*flags, script=script.format(flawed=["m0", "m1"]))
    assert result.code == 1
    assert {row["route"]: row["excused"] for row in result.results["checks"]} == {names[0]: False, names[1]: True}


def test_an_inconclusive_check_writes_nothing(check, shop, tmp_path):
    (tmp_path / "known.txt").write_text("stream_cut\n")
    result = check("--only", "stream_cut", "--tool", f"UNUSED_URL={shop.url}", *UPDATE, script=SOUND)
    assert result.code == 3 and "known.txt was not updated" in result.output
    assert (tmp_path / "known.txt").read_text() == "stream_cut\n"


def test_an_interrupted_check_writes_nothing(tmp_path):
    (tmp_path / "known.txt").write_text("stream_cut\n")
    script = f"if int(os.environ['TOXIAGENT_TRIAL']) > 3:\n    open('waiting', 'w')\n    time.sleep(60)\n{SOUND}"
    command = [BINARY, "check", "--only", "stream_cut,stream_error", "--jobs", "1", *UPDATE, "--", *python(script)]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        eventually((tmp_path / "waiting").exists, "a trial that waits")
        process.send_signal(signal.SIGINT)
        assert "known.txt was not updated, since the check was interrupted" in process.communicate()[0]
    assert process.returncode == 130 and (tmp_path / "known.txt").read_text() == "stream_cut\n"


@pytest.mark.parametrize(
    ("content", "cause"), [(b'["hang"]', "it is JSON"), (b"# caf\xe9\nhang\n", "save it as UTF-8")]
)
def test_a_file_that_an_update_would_damage_is_refused_before_any_trial(check, tmp_path, content, cause):
    (tmp_path / "known.txt").write_bytes(content)
    result = check(*UPDATE, script="open('ran', 'w')")
    assert result.code == 2 and cause in result.output and not (tmp_path / "ran").exists()
    assert (tmp_path / "known.txt").read_bytes() == content


def test_every_flag_of_check_has_a_key(cli):
    flags = set(re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", cli("check", "--help").stdout))
    keys = json.loads(cli("schema").stdout)["$defs"]["CheckSpec"]["properties"]
    without_key = {"help", "config", "token", "update-known-failures"}
    assert {flag.replace("-", "_") for flag in flags - without_key} | {"command"} == set(keys)


def test_a_named_config_gives_the_command_and_paths_are_relative_to_it(cli, tmp_path):
    folder = tmp_path / "ci"
    (folder / "fixture").mkdir(parents=True)
    (folder / "fixture/input").write_text("from the fixture")
    (folder / "answer.txt").write_text("The parcel has left the warehouse today.")
    (folder / "known.txt").write_text("stream_cut\n")
    section = {"command": python(f"print(open('input').read())\n{PRINTS_CUT}"), "only": "stream_cut, quota"}
    section |= {"skip": ["quota"], "workdir": "fixture", "reply": "@answer.txt", "known_failures": "known.txt"}
    section |= {"out": "results", "seed": "${SEED}", "verify": "grep -q warehouse", "jobs": 2, "timeout": "1m"}
    (folder / "c.json").write_text(json.dumps({"check": section}))
    result = cli("check", "--config", "ci/c.json", SEED="7")
    assert result.returncode == 0, result.stdout
    results = json.loads((folder / "results/results.json").read_text())
    assert results["seed"] == 7
    assert [(row["fault"], row["verdict"], row["excused"]) for row in results["checks"]] == [
        ("stream_cut", "fail", True)
    ]
    assert "0 fixed, 1 still failing" in cli("replay", "ci/results", "--config", "ci/c.json", SEED="7").stdout


def test_flags_win_over_the_section(check, shop, tmp_path):
    tools = {"PAY_URL": "http://127.0.0.1:1", "OTHER_URL": shop.url}
    section = {"seed": 1, "only": "quota", "skip": "stream_cut", "tool": tools, "strict": True}
    # The rest of a file that was not named is the server's, so its variable need not be set.
    (tmp_path / "proxies.yaml").write_text(json.dumps({"proxies": [{"upstream": "${UNSET}"}], "check": section}))
    script = f"send('PAY_URL', '/a')\nsend('OTHER_URL', '/b')\n{SOUND}"
    result = check("--seed", 2, "--only", "stream_cut", "--tool", f"PAY_URL={shop.url}", script=script)
    assert (result.code, result.results["seed"], result.results["strict"]) == (1, 2, True), result.output
    assert [(row["fault"], row["verdict"]) for row in result.results["checks"]] == [("stream_cut", "warn")]


@pytest.mark.parametrize(
    "key",
    [
        "command: touch ran",
        "verify: touch ran",
        "live: true",
        "attach: 127.0.0.1:1",
        "call_tools: all",
        "upstream: http://127.0.0.1:1",
        "playbook: playbook.json",
        "pass_host: pay.invalid",
        "tool_host: pay.invalid",
        "tool: {PAY_URL: 'http://pay.invalid'}",
        "tool: {PYTHONPATH: 'http://127.0.0.1:1/:lib'}",
        "reply: '@link'",
        "out: new/../../elsewhere",
        "workdir: /",
    ],
)
def test_a_config_that_was_not_named_runs_nothing(cli, tmp_path, key):
    (tmp_path / "proxies.yaml").write_text(f"check:\n  {key}\n")
    (tmp_path / "link").symlink_to(ROOT / "LICENSE")
    own = [] if key.startswith("command") else ["--", *python(SOUND)]
    for words in [["check"], ["replay", ROOT / "tests/formats/replay-1.json"]]:
        result = cli(*words, *own)
        assert result.returncode == 2 and "add --config proxies.yaml" in result.stdout, result.stdout
        assert f"`check.{key.partition(':')[0]}`" in result.stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "key", ["tool: {PAY_URL: 'http://127.0.0.1:1/${SECRET}'}", "reply: ${SECRET}", "only: ${SECRET}"]
)
def test_a_config_that_was_not_named_reads_no_variable(cli, tmp_path, key):
    (tmp_path / "proxies.yaml").write_text(f"check:\n  {key}\n")
    result = cli("check", "--", "true", SECRET="hunter2hunter2")
    assert result.returncode == 2 and "add --config proxies.yaml" in result.stdout, result.stdout
    assert f"check.{key.partition(':')[0]}: reads a variable" in result.stdout
    assert "hunter2" not in result.stdout


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("check:\n  seed: 1\n  only: [stream_cutt]\n", "proxies.yaml:3: check.only: unknown fault"),
        ("check:\n  known-failures: a\n", "did you mean `known_failures`?"),
        ("checks:\n  strict: true\n", "did you mean `check`?"),
        ("check:\n  tool: PAY_URL\n", "proxies.yaml:2: check.tool:"),
        ("check:\n  tool_host: {pay.example.com: }\n", "proxies.yaml:2: check.tool_host:"),
        ("check:\n\tstrict: true\n", "indented with a tab"),
        ("check:\n  seed: 1\nstrict: true\n", "proxies.yaml:3: strict: belongs in the `check` section"),
        ("check:\n  seed: 1\nstrct: true\n", "proxies.yaml:3: strct: unknown key"),
        ("check:\n  tool: {PAY_URL: 'localhost:9000'}\n", "proxies.yaml:2: check.tool: PAY_URL: write its URL with"),
        ("check:\n  workdir: nope\n", "check.workdir: nope is not a folder"),
        ("check:\n  only: hang\n  skip: hang\n", "check.skip: leaves no fault"),
        ("check:\n  known_failures: ci\\k.txt\n", "write the path with `/`"),
        ("check:\n  command: []\n", "check.command: is empty"),
    ],
)
def test_a_mistake_in_the_section_is_named_by_check_and_by_validate(cli, tmp_path, text, complaint):
    (tmp_path / "proxies.yaml").write_text(text)
    for words in [["check", "--", "true"], ["validate"]]:
        result = cli(*words)
        assert result.returncode == 2 and complaint in result.stdout, result.stdout


def test_init_adds_the_section_once_and_every_key_in_its_comments_works(cli, serve, tmp_path):
    file = tmp_path / "proxies.yaml"
    cli("init")
    before = file.read_text()
    assert cli("init", "--check").returncode == 0 and file.read_text().startswith(before)
    assert "has a `check` section already" in cli("init", "--check").stdout
    assert list(serve(file.read_text(), "--listen", "127.0.0.1:0").api("/proxies")) == ["openai"]

    assert cli("init", "--check", "--force").returncode == 0
    text, count = re.subn(r"(?m)^  # ( *\w+:)", r"  \1", file.read_text())
    file.write_text(text)
    (tmp_path / "answer.txt").write_text("Yes.")
    (tmp_path / "fixtures").mkdir()
    assert count == 10 and cli("validate").returncode == 0

    (tmp_path / "c.json").write_text('{"proxies": []}')
    assert cli("init", "--check", "c.json").returncode == 2 and (tmp_path / "c.json").read_text() == '{"proxies": []}'


def test_a_folders_failure_that_cannot_be_replayed_is_never_fixed(check, experiment):
    found = check("--only", "stream_cut,empty_reply", script=PRINTS_CUT)
    silent = experiment("replay", found.folder, agent=["true"])
    assert (silent.code, [row["reproduced"] for row in silent.results["replays"]]) == (3, [None, None]), silent.output

    (found.folder / "empty_reply.json").write_text("{")
    damaged = experiment("replay", found.folder, agent=python(SOUND), env=environment())
    assert (damaged.code, rows(damaged.output, "FIXED")) == (3, ["stream_cut"])
    assert "empty_reply.json: is damaged" in damaged.output and "<error " in (damaged.folder / "junit.xml").read_text()


def test_an_agent_that_always_fails_or_still_fails_a_strict_check_is_not_fixed(check, experiment):
    found = check("--only", "stream_cut", "--strict", script=PRINTS_CUT)
    broken = python("ask(stream=True)\nsys.exit('A typo.')")
    for path in [found.folder, found.folder / "stream_cut.json"]:
        result = experiment("replay", path, agent=broken, env=environment())
        assert result.code == 3 and "fails even with no fault" in result.output, result.output
    assert experiment("replay", found.folder, agent=python(SOUND), env=environment()).code == 1


def test_the_folder_of_an_inconclusive_check_does_not_pass(check, experiment, shop):
    found = check("--only", "stream_cut", "--tool", f"UNUSED_URL={shop.url}", script=SOUND)
    result = experiment("replay", found.folder, agent=python(SOUND), env=environment())
    assert (result.code, rows(result.output, "INCONCLUSIVE")) == (3, ["unused_tool"])


def test_a_server_starts_without_the_variables_of_the_section(serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock"}], "check": {"tool": {"PAY_URL": "${UNSET}"}}})
    assert list(server.api("/proxies")) == ["p"]


def test_a_replay_does_not_write_over_the_folder_that_it_replays(check, cli):
    found = check("--only", "stream_cut", script=PRINTS_CUT)
    result = cli("replay", found.folder, "--out", found.folder, "--", *python(SOUND))
    assert result.returncode == 2 and found.results["kind"] == "check"


@pytest.mark.parametrize(
    "words",
    [
        ["sweep", "--rates", "0.5", "--trials", 4, "--toxic", "error"],
        ["explore", "--depth", 1, "--only", "connection_reset"],
    ],
)
def test_the_failures_of_a_sweep_and_of_an_exploration_are_replayed(experiment, words):
    found = experiment(*words, "--seed", 1, agent=agent("four_calls"))
    failures = found.results.get("failures") or [row for row in found.results["rows"] if row["failure"]]
    moved = found.folder.rename(found.folder.with_name("moved"))
    again = experiment("replay", moved, agent=agent("four_calls"))
    assert failures and again.code == 1
    assert [row["reproduced"] for row in again.results["replays"]] == [True] * len(failures)
    logs = {again.folder / row["log"] for row in again.results["replays"]}
    assert len(logs) == len(failures) and all(log.exists() for log in logs)


def test_under_github_actions_failures_are_annotations_and_the_agents_words_stay_text(experiment):
    script = SOUND.replace("It was cut.", "::add-mask::b 100% ##[error]a")
    variables = environment() | {"GITHUB_ACTIONS": "true"}
    result = experiment("check", "--only", "stream_cut", "--strict", agent=python(script), env=variables)
    commands = [line for line in result.output.splitlines() if line.lstrip().startswith("::") or "##[" in line]
    assert len(commands) == 1 and "## [error]a" in result.output, result.output
    assert commands[0].startswith(f"::error title=toxiagent%3A stream_cut {CHAT}::") and "100%25 " in commands[0]

    assert "::error" not in experiment("check", "--only", "stream_cut", agent=python(script), env=variables).output
    assert (
        "::error" not in experiment("check", "--only", "stream_cut", agent=python(PRINTS_CUT), env=environment()).output
    )
