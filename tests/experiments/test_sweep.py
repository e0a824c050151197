"""`sweep`, `learn`, `explore`, `replay` and `report`."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT, agent

ORDER_AGENT = [str(BINARY), "demo", "agent"]
QUICK = ["--toxic", "outage", "--toxic", "malformed_json"]


@pytest.fixture
def apis():
    """The flags for the demo's four APIs."""
    with subprocess.Popen(
        [BINARY, "demo", "apis", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True
    ) as process:
        url = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        yield [
            word for name in ["INVENTORY", "PAYMENTS", "ERP", "SHIPPING"] for word in ["--tool", f"{name}_URL={url}"]
        ]
        process.kill()


def cells(result):
    return {
        (cell["arm"], cell["rate"]): cell
        for cell in json.loads((result.folder / "aggregated_metrics.json").read_text())["cells"]
    }


def rows(result):
    with (result.folder / "raw_results.csv").open() as file:
        return [
            {key: value for key, value in row.items() if not key.endswith("_ms") and key != "replay"}
            for row in csv.DictReader(file)
        ]


def test_four_calls_with_no_retries_succeed_as_the_arithmetic_says(experiment):
    result = experiment(
        "stress",
        "--rates",
        "0.1,30%,0.5",
        "--trials",
        120,
        "--seed",
        1,
        "--min-success",
        "50%",
        agent=agent("four_calls"),
    )
    for (_, rate), cell in cells(result).items():
        lower, upper = cell["success_interval"]
        assert cell["trials"] == 120 and lower <= (1 - rate) ** 4 <= upper
    assert result.code == 1 and len(re.findall("below --min-success", result.output)) == 2
    assert sum(row["success"] == "true" for row in rows(result)) == sum(
        cell["successes"] for cell in cells(result).values()
    )


def test_an_agent_against_itself_shows_no_difference(experiment):
    result = experiment(
        "sweep",
        "--rates",
        "0.2",
        "--trials",
        30,
        *QUICK,
        "--against",
        shlex.join(agent("four_calls")),
        agent=agent("four_calls"),
    )
    against = cells(result)["candidate", 0.2]["against_baseline"]
    assert (against["difference"], against["p_value"], result.code) == (0, 1, 0)
    assert against["interval"][0] <= 0 <= against["interval"][1] and "no difference shown" in result.output


def test_results_do_not_depend_on_jobs_or_shards(experiment, apis):
    def sweep(*more, seed=7):
        return experiment(
            "sweep",
            "--rates",
            "0.1,0.3",
            "--trials",
            9,
            "--seed",
            seed,
            *QUICK,
            "--playbook",
            "default",
            *apis,
            *more,
            agent=[*ORDER_AGENT, "--keys"],
        )

    whole, shards = sweep("--jobs", 1), [sweep("--shard", f"{index}/3", "--jobs", 4).folder for index in [3, 1, 2]]
    merged = experiment("report", *shards)
    assert rows(merged) == rows(whole) and len(rows(whole)) == 36
    assert [cell["success_interval"] for cell in cells(merged).values()] == [
        cell["success_interval"] for cell in cells(whole).values()
    ]
    for folders, complaint in [
        (shards[:2], "shard 2/3"),
        ([*shards, shards[0]], "the same trials"),
        ([*shards[:2], sweep("--shard", "2/3", seed=8).folder], "different experiments"),
    ]:
        refused = experiment("report", *folders)
        assert refused.code == 2 and complaint in refused.output


def test_a_learned_playbook_gets_the_order_agent_through(experiment, apis):
    command = [*ORDER_AGENT, "--keys"]
    assert experiment("learn", "--playbook", "learned.json", "--seed", 1, *apis, agent=command).code == 0
    result = experiment(
        "sweep",
        "--rates",
        "0.3",
        "--trials",
        150,
        "--seed",
        1,
        "--playbook",
        "learned.json",
        "--min-success",
        "0.99",
        *apis,
        agent=command,
    )
    baseline, playbook = cells(result).values()
    assert (result.code, playbook["duplicate_writes"], playbook["against_baseline"]["p_value"] < 1e-9) == (0, 0, True)
    assert baseline["success_rate"] < 0.3 and baseline["inconsistent"] > 0


@pytest.mark.parametrize("keys", [["--keys"], []])
def test_a_playbook_resends_a_write_whose_reply_was_lost_only_with_its_key(experiment, apis, tmp_path, keys):
    arguments, command = (
        [
            "--toxic",
            "lost_reply",
            "--toxic",
            "rate_limit:retry_after=50ms,retry_after_format=ms",
            "--seed",
            1,
            "--playbook",
            "p.json",
            *apis,
        ],
        ORDER_AGENT + keys,
    )
    learned = experiment("learn", "--trials", 20, *arguments, agent=command)
    rules = json.loads((tmp_path / "p.json").read_text())["rules"]
    assert {rule["strategy"] for rule in rules if "429" in rule["on"]} == {"wait_retry_after"}
    assert ("POST /charges has no idempotency key" in learned.output) != bool(keys)
    # Even a playbook that says to retry everything.
    rule = {"on": ["429", "reset"], "strategy": "wait_retry_after", "delay": "30ms", "max_attempts": 9}
    (tmp_path / "p.json").write_text(json.dumps({"version": 1, "rules": [rule]}))
    cell = cells(experiment("sweep", "--rates", "0.3", "--trials", 40, *arguments, agent=command))["playbook", 0.3]
    assert cell["duplicate_writes"] == 0 and (cell["success_rate"] == 1) == bool(keys)


def test_explore_finds_a_bug_that_needs_two_faults_and_shrinks_to_them(experiment):
    arguments = [
        "explore",
        "--depth",
        3,
        "--trials",
        260,
        "--seed",
        1,
        "--only",
        "rate_limit,connection_reset,malformed_json",
    ]
    result = experiment(*arguments, agent=agent("four_calls", "planted"))
    [failure] = result.results["failures"]
    # The retry of call 2 makes call 4 the fifth request.
    assert [(shot["fault"], shot["nth"]) for shot in failure["faults"]] == [("rate_limit", 2), ("connection_reset", 5)]
    assert (result.code, failure["others"], failure["cause"]) == (1, [], "exited 1: it broke")
    assert experiment("replay", failure["replay"], agent=agent("four_calls", "planted")).code == 1


def test_a_replay_needs_no_model_and_no_luck(experiment, serve, shop):
    replies = [{"match": {"body": '"role": "tool"'}, "text": "Only this model says so."}]
    model = serve({"proxies": [{"name": "p", "upstream": "mock", "mock": {"replies": replies}}]})
    arguments, command = (
        ["--upstream", f"http://{model.address()}/v1", "--tool", f"SHOP_URL={shop.url}"],
        agent("shopper", "credulous"),
    )
    file = experiment("check", "--only", "stream_cut", *arguments, agent=command).check("stream_cut")["replay"]
    swept = experiment(
        "sweep", "--rates", "0.5", "--trials", 8, "--seed", 1, "--toxic", "stream_cut", *arguments, agent=command
    )
    model.stop()

    for _ in range(20):
        result = experiment("replay", file, agent=command)
        assert (result.code, result.results["message"]) == (1, "printed a cut answer and exited 0")
    # The shop gave the charge another id, which went into the request.
    assert "request 3, POST /v1/chat/completions, has another body" in result.output
    assert "Answer: Only thi\n" in (result.folder / "logs/replay.log").read_text()
    assert experiment("replay", file, agent=agent("shopper")).code == 0
    failed = [row for row in swept.results["rows"] if row["replay"]]
    assert failed and all(
        experiment("replay", row["replay"], agent=command).results["message"] == row["failure"] for row in failed
    )


FORMATS = ROOT / "tests/formats"


def test_files_of_every_released_version_still_open(experiment):
    assert experiment("replay", FORMATS / "replay-1.json", agent=agent("four_calls")).results["reproduced"]
    for sample in FORMATS.glob("results-*"):
        stored, again = json.loads(sample.read_text()), experiment("report", sample)
        assert again.results == stored and again.code == (not stored["passed"])
    arguments = ["--playbook", FORMATS / "playbook-1.json", "--scenario", FORMATS / "scenario-0.1.yaml"]
    assert experiment("run", *arguments, agent=agent("four_calls")).code == 0


def test_a_known_failures_file_of_a_released_version_still_excuses(experiment, shop):
    arguments = ["check", "--only", "rate_limit", "--tool", f"SHOP_URL={shop.url}"]
    flawed = agent("shopper", "impatient", "retries_anything")
    assert experiment(*arguments, agent=flawed).code == 1
    assert experiment(*arguments, "--known-failures", FORMATS / "known-failures-1.txt", agent=flawed).code == 0


@pytest.mark.parametrize("sample", ["replay-1.json", "results-1-sweep.json", "playbook-1.json"])
def test_a_damaged_or_newer_file_is_refused_by_name(experiment, tmp_path, sample):
    text = (FORMATS / sample).read_text()
    arguments = {"replay": ["replay"], "results": ["report"], "playbook": ["run", "--playbook"]}[sample.split("-")[0]]
    for damaged, cause in [
        (text[: len(text) // 2], ""),
        (json.dumps(json.loads(text) | {"version": 2}), "upgrade"),
        ("[]", "not a"),
    ]:
        (tmp_path / "bad.json").write_text(damaged)
        result = experiment(*arguments, "bad.json", agent=[] if arguments == ["report"] else ["true"])
        assert result.code == 2 and "bad.json" in result.output and cause in result.output, result.output


def test_a_replay_file_cannot_set_a_variable_or_name_a_file(experiment, tmp_path):
    for keys in [
        {"env": {"LD_PRELOAD": "/tmp/x.so"}},
        {"record": "written"},
        {"upstream": "cassette://x", "env": {"A": "{url}"}},
    ]:
        replay = json.loads((FORMATS / "replay-1.json").read_text())
        replay["proxies"][0] |= keys
        (tmp_path / "r.json").write_text(json.dumps(replay))
        result = experiment("replay", "r.json", agent=agent("four_calls"))
        assert result.code == 2 and "cannot have" in result.output and not Path(tmp_path / "written").exists()
