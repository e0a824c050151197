"""`--record`, and experiments on the cassette that it writes."""

import pytest
from harness import BINARY, agent
from isolated import ISOLATED, SHOP

FAULTS = ["--seed", "1", "--only", "lost_reply,stream_cut,tool_error,outage,hallucination"]


@pytest.fixture
def model(serve):
    return serve({"proxies": [{"name": "p", "upstream": "mock"}]})


def verdicts(run):
    return [(row["fault"], row["route"], row["verdict"], row["message"]) for row in run.results["checks"]]


def test_one_run_is_paid_for_and_the_cassette_alone_gives_the_same_verdicts(experiment, model, shop, tmp_path):
    clerk = agent("timed_clerk")
    live = ["--upstream", f"http://{model.address()}", "--tool", f"SHOP_URL={shop.url}/api/v2"]
    recorded = experiment("check", *FAULTS, *live, "--record", "tapes/clerk.jsonl", agent=clerk)
    assert (len(model.api("/journal")), len(shop.charges)) == (2, 1)
    assert recorded.check("lost_reply")["verdict"] == recorded.check("stream_cut")["verdict"] == "fail"

    tape = "cassette://tapes/clerk.jsonl"
    played = experiment("check", *FAULTS, "--upstream", tape, "--tool", f"SHOP_URL={tape}", agent=clerk)
    assert verdicts(played) == verdicts(recorded)
    # After `outage` and `hallucination` at the tool, the model is told what it was not told before.
    assert played.results["unrecorded"] == recorded.results["unrecorded"]
    assert played.results["unrecorded"]["answered_by_mock"] >= 2 and "never recorded" in played.output
    assert "the cassette lacks" not in played.output

    (tmp_path / "tapes/clerk.jsonl").unlink()
    for run in [recorded, played]:
        assert experiment("replay", run.check("lost_reply")["replay"], agent=clerk).code == 1
    assert (len(model.api("/journal")), len(shop.charges)) == (2, 1)


def test_an_intercepted_tool_is_recorded_and_played(experiment):
    def check(*flags):
        return experiment("check", "--only", "lost_reply", *flags, agent=agent("timed_clerk"), wrapper=ISOLATED)

    recorded = check("--tool-host", f"pay.example.com={SHOP}", "--record", "t.jsonl")
    played = check("--tool-host", "pay.example.com=cassette://t.jsonl", "--upstream", "cassette://t.jsonl")
    assert "took 1 charges" in recorded.output and "took 0 charges" in played.output
    assert recorded.check("lost_reply")["verdict"] == "fail" and verdicts(played) == verdicts(recorded)


def test_a_server_on_standard_input_acts_only_once(experiment, tmp_path):
    client = agent("stdio_client", "calls_again", BINARY, "mcp", "--", *agent("stdio_server"))
    flags = ["check", "--only", "mcp_crash,tool_error", "--write", "charge"]
    recorded = experiment(*flags, "--record", "t.jsonl", agent=client)
    played = experiment(*flags, "--upstream", "cassette://t.jsonl", agent=client)
    assert recorded.check("mcp_crash")["verdict"] == "fail" and verdicts(played) == verdicts(recorded)
    assert experiment("replay", played.check("mcp_crash")["replay"], agent=client).code == 1
    assert (tmp_path / "charges").read_text() == "paid\n"


@pytest.mark.parametrize("habit, refused", [("reads_back", 1), ("reads_first", 0)])
def test_a_second_write_after_a_read_that_the_cassette_cannot_answer_is_inconclusive(experiment, shop, habit, refused):
    flags = ["check", "--only", "lost_reply", "--tool", f"SHOP_URL={shop.url}"]
    careful = agent("timed_clerk", habit)
    assert experiment(*flags, agent=careful).code == 0
    shop.charges.clear()
    run = experiment(*flags, "--record", "t.jsonl", agent=careful)
    row = run.check("lost_reply", "POST")
    assert (run.code, row["verdict"]) == (3, "inconclusive") and "cassette" in row["hint"]
    assert bool(run.results.get("unrecorded", {}).get("refused")) == bool(refused)


def test_a_stale_cassette_and_a_misspelt_tool_are_named(experiment, shop, tmp_path):
    clerk = agent("timed_clerk")
    flags = ["check", "--only", "outage"]
    experiment(*flags, "--tool", f"SHOP_URL={shop.url}", "--record", "t.jsonl", agent=clerk)
    run = experiment(*flags, "--tool", "PAY_URL=cassette://t.jsonl", agent=clerk)
    assert run.code == 2 and "only of SHOP_URL" in run.output

    tape = tmp_path / "t.jsonl"
    tape.write_text(tape.read_text().replace("4417", "4418"))
    run = experiment(*flags, "--upstream", "cassette://t.jsonl", agent=clerk)
    assert "the cassette lacks 1 of" in run.output and "--tool SHOP_URL=cassette://" in run.output


def test_only_a_cassette_is_written_over_and_only_after_a_healthy_run(experiment, shop, tmp_path):
    flags = ["check", "--only", "outage", "--tool", f"SHOP_URL={shop.url}"]
    (tmp_path / "notes.txt").write_text("mine")
    run = experiment(*flags, "--record", "notes.txt", agent=agent("timed_clerk"))
    assert run.code == 2 and "not a cassette" in run.output and shop.charges == []

    experiment(*flags, "--record", "t.jsonl", agent=agent("timed_clerk"))
    before = (tmp_path / "t.jsonl").read_text()
    run = experiment(*flags, "--record", "t.jsonl", agent=["sh", "-c", "curl -s $SHOP_URL; exit 1"])
    assert run.code == 3 and (tmp_path / "t.jsonl").read_text() == before
