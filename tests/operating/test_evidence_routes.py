"""What the admin API gives the dashboard: changed texts, more filters, owners, undo and export lines."""

import gzip
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from canned import Message
from fleet import ask
from game_day import TWO_PROXIES, status_for
from harness import eventually

BODIES = {"bodies": True}


def newest_changes(server):
    return server.api("/journal")[-1].get("changes")


def test_the_journal_has_each_dialects_reply_before_and_after_a_lie(serve, dialect):
    from matrix import Cell

    server = serve({"journal": BODIES, "proxies": [{"name": "p", "upstream": "mock"}]})
    for streamed in [False, True]:
        cell = Cell(server, f"http://{server.address()}", dialect, streamed)
        truth = cell.ask().text
        assert newest_changes(server) is None
        server.add("hallucination", {"mode": "wrong_value"})
        lie = cell.ask().text
        assert lie != truth and newest_changes(server) == {"reply": {"before": truth, "after": lie}}
        server.remove()


def test_a_change_outside_the_words_is_shown_in_the_bodies_even_if_they_were_compressed(serve, upstream):
    server = serve({"journal": BODIES, "proxies": [{"name": "p", "upstream": upstream.url}]})
    reply = {"choices": [{"index": 0, "message": {"content": "Hi"}, "finish_reason": "stop"}], "tier": "gold"}
    upstream.reply = Message(gzip.compress(json.dumps(reply).encode()), headers={"content-encoding": "gzip"})
    server.add("patch", {"merge": {"tier": "tin"}})
    ask(server)
    change = newest_changes(server)["reply"]
    assert [json.loads(change[side]) for side in ["before", "after"]] == [reply, reply | {"tier": "tin"}]
    assert "changes" not in server.api("/journal?bodies=false")[-1]

    server.remove()
    server.add("latency", {"latency": 1})
    ask(server)
    assert newest_changes(server) is None


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("failed=true", [2]),
        ("failed=false", [1, 3]),
        ("injected=true", [1, 2]),
        ("injected=false&agent=", [3]),
        ("text=BLU", [2]),
        ("text=503", [2]),
        ("id=3,1", [1, 3]),
        ("until=2020-01-01T00:00:00Z", []),
        ("until=2999-01-01T00:00:00+02:00&limit=2", [2, 3]),
    ],
)
def test_the_journals_filters(serve, query, expected):
    toxics = [
        {"type": "error", "match": {"agent": "blue"}},
        {"type": "latency", "attributes": {"latency": 1}, "match": {"agent": "red"}},
    ]
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "toxics": toxics}]})
    assert [status_for(server, "red"), status_for(server, "blue"), ask(server).status] == [200, 503, 200]
    assert [each["id"] for each in server.api(f"/journal?{query}")] == expected


def test_a_flood_of_warnings_does_not_push_out_a_failure(serve):
    from browsing import ask_all

    server = serve({"proxies": TWO_PROXIES})
    server.add("error", {"status": 429, "retry_after": 5}, name="limit", match={"agent": "rude"})
    server.add("error", {"status": 400}, match={"agent": "clerk"})
    ask_all(server, "aa", agent="rude")
    ask_all(server, [number // 3 for number in range(3300)])
    assert [each["severity"] for each in server.api("/findings")] == ["fail"] + ["warn"] * 999


def test_a_toxic_keeps_its_owner_through_a_change_an_undo_and_a_restart(serve):
    tokens = [{"name": name, "token": f"token-of-{name}", "role": "operate"} for name in ["ann", "bob"]]
    proxy = {"name": "p", "upstream": "mock", "toxics": [{"name": "declared", "type": "noop"}]}
    server = serve({"state": "state.json", "admin": {"token": "token-of-admin", "tokens": tokens}, "proxies": [proxy]})
    server.token = "token-of-ann"
    server.add("error", match={"header": {"x-api-key": "open-sesame-123"}})
    server.token = "token-of-bob"
    for name in ["t", "declared"]:
        server.api(f"/proxies/p/toxics/{name}", "PATCH", {"toxicity": 1, "ttl": "1h"})
    server.remove()
    assert "open-sesame" not in server.text("/proxies/p/toxics/t/restore", "POST")
    assert server.call("/proxies/p/toxics/t/restore", "POST", token=server.token).status == 409
    assert server.call("/proxies/p/toxics/never/restore", "POST", token=server.token).status == 404
    assert ask(server, headers={"x-api-key": "open-sesame-123"}).status == 503

    server.token = "token-of-admin"
    server.api("/populate", "POST", [{"name": "q", "upstream": "mock", "toxics": [{"name": "u", "type": "noop"}]}])
    expected = {
        "p": {"declared": {"kind": "config"}, "t": {"kind": "caller", "name": "ann"}},
        "q": {"u": {"kind": "caller", "name": "admin"}},
    }
    assert server.api("/owners") == server.restart().api("/owners") == expected


def test_a_scenarios_toxic_cannot_be_restored_since_nothing_would_end_it(serve):
    server = serve({"proxies": TWO_PROXIES})
    server.api("/scenarios/full_outage/start", "POST")
    [name] = server.api("/owners")["p"]
    server.remove(name)
    assert server.call(f"/proxies/p/toxics/{name}/restore", "POST").status == 404


def test_export_lines_have_no_real_key_and_offer_no_tool_as_a_model(serve):
    env = {"AUTH_MODE": "none", "DB_PWD": "short", "GH_PAT": "tiny", "SHOP_URL": "{url}/api"}
    proxies = [
        {"name": "billing", "upstream": "http://127.0.0.1:9/rest"},
        {"name": "db", "upstream": "127.0.0.1:9"},
        {"name": "openai", "upstream": "http://127.0.0.1:9"},
        {"name": "shop", "upstream": "http://127.0.0.1:9", "env": env},
    ]
    tokens = [{"name": "viewer", "token": "token-of-viewer", "role": "read"}]
    server = serve({"admin": {"tokens": tokens}, "proxies": proxies})
    server.token = "token-of-viewer"
    billing, db, model, shop = (server.address(each["name"]) for each in proxies)
    secrets = [f"# Set {name} yourself: it holds a credential" for name in ["DB_PWD", "GH_PAT"]]
    assert server.api("/exports") == {
        "billing": {"url": f"http://{billing}/rest", "lines": [], "preferred": False},
        "db": {"url": db, "lines": [], "preferred": False},
        "openai": {
            "url": f"http://{model}/v1",
            "lines": [f"export OPENAI_BASE_URL=http://{model}/v1"],
            "preferred": True,
        },
        "shop": {
            "url": f"http://{shop}/api",
            "lines": ["export AUTH_MODE=none", *secrets, f"export SHOP_URL=http://{shop}/api"],
            "preferred": False,
        },
    }
    assert server.api("/proxies/shop")["env"] == env | {"DB_PWD": "[redacted]", "GH_PAT": "[redacted]"}


def test_removals_can_be_undone_in_any_order_until_a_reset(serve):
    server = serve({"proxies": TWO_PROXIES})
    for name in "abcd":
        server.add("noop", name=name)
    for removals, undos in itertools.product(itertools.permutations("abd"), repeat=2):
        for name in removals:
            server.remove(name)
        for name in undos:
            server.api(f"/proxies/p/toxics/{name}/restore", "POST")
        assert [each["name"] for each in server.api("/proxies/p/toxics")] == list("abcd"), (removals, undos)
    server.remove("a")
    server.api("/reset", "POST")
    assert server.call("/proxies/p/toxics/a/restore", "POST").status == 404


def test_a_cookie_in_a_reply_that_the_client_never_got_is_blanked(serve, upstream):
    server = serve({"journal": BODIES, "proxies": [{"name": "p", "upstream": upstream.url}]})
    upstream.reply = Message({"sid": "Zx81kQ27mPw94LbT"}, headers={"set-cookie": "sid=Zx81kQ27mPw94LbT"})
    server.add("lost_reply")
    with pytest.raises(OSError):
        ask(server)
    assert server.exchanges(1)[0]["changes"]["reply"] == {"before": '{"sid": "[redacted]"}', "after": ""}


def test_the_words_of_an_aws_signature_are_not_taken_for_secrets(serve):
    server = serve({"journal": BODIES, "proxies": TWO_PROXIES})
    fields = "Credential=AKIDEXAMPLE0123/20260101/us-east-1/bedrock/aws4_request, SignedHeaders=content-type;host"
    headers = {"authorization": f"AWS4-HMAC-SHA256 {fields}, Signature=9f8e7d6c5b4a39281706"}
    ask(server, "The content of this request: AKIDEXAMPLE0123 9f8e7d6c5b4a39281706", headers)
    assert "The content of this request: [redacted] [redacted]" in server.exchanges(1)[0]["request_body"]


def test_a_reply_in_which_no_words_are_left_is_shown_as_its_body(serve):
    server = serve({"journal": BODIES, "proxies": TWO_PROXIES})
    server.add("malformed_json", {"mode": "missing_field"})
    ask(server)
    change = newest_changes(server)["reply"]
    assert ["choices" in json.loads(change[side]) for side in ["before", "after"]] == [True, False]


def test_keeping_bodies_takes_no_memory_from_the_toxics(serve, upstream):
    count = 10
    arrived = threading.Semaphore(0)
    released = threading.Event()
    upstream.reply = lambda _: (arrived.release(), released.wait(30), Message({}))[-1]
    toxic = {"name": "t", "type": "patch", "stream": "upstream", "attributes": {"merge": {"user": "x"}}}
    proxy = {"name": "p", "upstream": upstream.url, "toxics": [toxic]}
    server = serve({"journal": BODIES, "limits": {"held": "8MiB"}, "proxies": [proxy]})
    with ThreadPoolExecutor(count) as pool:
        for _ in range(count):
            pool.submit(ask, server, "word " * 180_000)
            arrived.acquire(timeout=30)
        released.set()
    assert server.api("/proxies/p/toxics/t")["stats"] == {"matched": count, "injected": count, "skipped": 0}


def test_another_replica_knows_a_toxics_owner(fleet):
    with fleet.redis():
        one, other = fleet.replica(), fleet.replica()
        one.add("noop")
        owners = eventually(lambda: other.api("/owners")["p"].get("t"), "the toxic on the other replica")
        assert owners == {"kind": "caller", "name": "anonymous"}
