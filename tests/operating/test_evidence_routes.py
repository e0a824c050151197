"""What the admin API gives the dashboard: changed texts, more filters, owners, undo and export lines."""

import gzip
import json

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


def test_export_lines_have_no_real_key(serve):
    env = {"SHOP_URL": "{url}/api", "SHOP_API_KEY": "k-123456"}
    proxies = [
        {"name": "shop", "upstream": "http://127.0.0.1:9", "env": env},
        {"name": "db", "upstream": "127.0.0.1:9"},
    ]
    server = serve({"proxies": proxies})
    url = f"http://{server.address('shop')}/api"
    assert server.api("/exports") == {
        "db": {"url": server.address("db"), "lines": []},
        "shop": {"url": url, "lines": ["export SHOP_API_KEY='[redacted]'", f"export SHOP_URL={url}"]},
    }


def test_another_replica_knows_a_toxics_owner(fleet):
    with fleet.redis():
        one, other = fleet.replica(), fleet.replica()
        one.add("noop")
        owners = eventually(lambda: other.api("/owners")["p"].get("t"), "the toxic on the other replica")
        assert owners == {"kind": "caller", "name": "anonymous"}
