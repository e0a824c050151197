"""Several replicas, with a real Redis and a real Prometheus, and the files in deploy/."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from fleet import ask, free_port, running, wait_for_store
from harness import BINARY, ROOT, agent, eventually

DEPLOY = ROOT / "deploy"


def limit(**attributes):
    return {"name": "limit", "type": "usage_limit", "attributes": attributes}


def test_two_replicas_admit_ten_between_them(fleet):
    with fleet.redis(), ThreadPoolExecutor(16) as pool:
        replicas = [fleet.replica(limit(requests=10, per="1h")) for _ in range(2)]
        replies = list(pool.map(ask, replicas * 20))
    assert sorted(reply.status for reply in replies) == [200] * 10 + [429] * 30
    admitted = [int(reply.headers["x-ratelimit-remaining-requests"]) for reply in replies if reply.status == 200]
    assert sorted(admitted) == list(range(10))


def test_one_replica_waits_for_the_tokens_that_another_spent(fleet):
    with fleet.redis():
        a, b = (fleet.replica(limit(tokens=10, per="3s")) for _ in range(2))
        assert ask(a).status == 200
        a.exchanges(1)
        time.sleep(0.3)
        refusal = ask(b)
        assert refusal.status == 429
        time.sleep(int(refusal.headers["Retry-After"]))
        assert ask(b).status == 200


def test_a_change_on_one_replica_reaches_all_and_a_latecomer(fleet):
    declared = {"name": "declared", "type": "error", "enabled": False, "attributes": {"status": 502}}
    with fleet.redis():
        a, b = fleet.replica(declared), fleet.replica(declared)
        a.add("error", {"status": 503})
        eventually(lambda: ask(b).status == 503, "the new toxic")
        b.remove()
        b.api("/proxies/p/toxics/declared", "PATCH", {"enabled": True})
        eventually(lambda: ask(a).status == 502 and len(a.api("/proxies/p/toxics")) == 1, "the toggle")
        assert ask(fleet.replica(declared)).status == 502
        a.api("/chaos", "PATCH", {"enabled": False})
        eventually(lambda: ask(b).status == 200, "the master switch")


def test_a_toxic_waits_for_its_proxy(fleet):
    with fleet.redis():
        a, b = fleet.replica(), fleet.replica()
        a.api("/proxies", "POST", {"name": "late", "upstream": "mock", "toxics": [{"type": "noop"}]})
        eventually(lambda: "does not suit" in b.log(), "the warning")
        b.api("/proxies", "POST", {"name": "late", "upstream": "mock"})
        eventually(lambda: b.api("/proxies/late/toxics"), "the toxic")
        assert b.log().count("does not suit") == 1


def test_what_a_released_version_left_in_the_store_is_taken_on(fleet):
    with fleet.redis():
        for key, fields in json.loads((ROOT / "tests/formats/redis-1.json").read_text()).items():
            for field, value in fields.items():
                fleet.command("HSET", key, field, value)
        server = fleet.replica()
        assert names(server) == ["quota", "idle"]
        assert server.api("/chaos")["level"] == 0.5
        server.api("/chaos", "PATCH", {"level": 1})
        # Each of the sample's two callers has spent one of its two requests.
        for headers in [{}, {"Authorization": "Bearer placeholder"}]:
            assert [ask(server, headers=headers).status for _ in range(2)] == [200, 429]


def names(server, proxy="p"):
    return [toxic["name"] for toxic in server.api(f"/proxies/{proxy}/toxics")]


def test_toxics_are_in_the_same_order_everywhere(fleet):
    with fleet.redis():
        a, b = fleet.replica(), fleet.replica()
        for name in "zay":
            a.add("noop", name=name)
        eventually(lambda: names(b) == names(a) == list("zay"), "the order of one replica")
        a.add("noop", name="m")
        b.add("noop", name="b")
        eventually(lambda: len(names(a)) == 5 and names(a) == names(b), "the order of two")
        late = fleet.replica()
        eventually(lambda: names(late) == names(a), "the latecomer's order")


def test_a_deploy_wins_over_a_change_to_what_it_edits_and_no_other(fleet):
    def toxics(status):
        return [{"name": "edited", "type": "error", "attributes": {"status": status}}, {"name": "kept", "type": "noop"}]

    with fleet.redis():
        old, other = (fleet.replica(*toxics(502)) for _ in range(2))
        old.api("/reset", "POST")
        eventually(lambda: names(other) == [], "the reset")
        restarted, deployed = fleet.replica(*toxics(502)), fleet.replica(*toxics(504))
        assert (names(restarted), names(deployed), ask(deployed).status) == ([], ["edited"], 504)


@pytest.mark.parametrize("removal", [("/reset", "POST"), ("/proxies/p/toxics/t", "DELETE")])
def test_a_limit_that_is_added_again_starts_from_nothing(fleet, removal):
    with fleet.redis():
        server = fleet.replica()
        for _ in range(2):
            server.add("usage_limit", {"requests": 2})
            assert [ask(server).status for _ in range(3)] == [200, 200, 429]
            server.api(*removal)


def test_a_proxy_that_one_replica_deletes_keeps_its_toxics_on_the_others(fleet):
    with fleet.redis():
        a, b = (fleet.replica({"name": "stays", "type": "noop"}) for _ in range(2))
        a.api("/proxies/p", "DELETE")
        a.api("/chaos", "PATCH", {"enabled": False})
        eventually(lambda: not b.api("/chaos")["enabled"], "the later change")
        assert names(b) == ["stays"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_redis_loses_no_request_and_sharing_resumes(fleet, how):
    with fleet.redis() as redis, ThreadPoolExecutor(8) as pool:
        a, b = (fleet.replica(limit(requests=1000, per="1h")) for _ in range(2))
        a.add("noop", name="before")
        eventually(lambda: len(b.api("/proxies/p/toxics")) == 2, "the first change")
        replies = pool.map(ask, [a, b] * 100)
        redis.send_signal(how)
        assert {reply.status for reply in replies} == {200}
        wait_for_store(0, a, b)
        b.add("error", {"status": 503}, name="meanwhile")
        assert (ask(a).status, ask(b).status) == (200, 503)
    with fleet.redis():
        wait_for_store(1, a, b)
        eventually(lambda: ask(a).status == 503, "the change that was made meanwhile")
        late = fleet.replica()
        eventually(lambda: len(late.api("/proxies/p/toxics")) == 2, "what the store had forgotten")


def test_a_wrong_password_is_named_but_not_quoted(fleet):
    with fleet.redis():
        server = fleet.replica(limit(requests=1), password="hunter2")
        assert [ask(server).status, ask(server).status] == [200, 429]
    wait_for_store(0, server)
    assert "assword" in eventually(lambda: "store" in server.log() and server.log(), "the warning")
    assert "hunter2" not in server.log()


def test_the_rules_pass_their_own_tests():
    subprocess.run(["promtool", "test", "rules", "rules_test.yml"], cwd=DEPLOY / "prometheus", check=True)
    subprocess.run(["promtool", "check", "config", "prometheus.yml"], cwd=DEPLOY / "prometheus", check=True)


def test_prometheus_adds_two_replicas_up_and_every_grafana_panel_has_data(serve, tmp_path):
    toxic = {"type": "rate_limit", "match": {"body": "doomed"}, "when": {"first": 2}}
    slo = {"name": "chat", "objective": 0.9}
    busy, idle = (
        serve({"proxies": [{"name": "p", "upstream": "mock", "toxics": [toxic]}], "slos": [slo]}) for _ in "ab"
    )
    config, port = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text()), free_port()
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / "prometheus/rules.yml")]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [each.admin[7:] for each in [busy, idle]]
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))

    def query(expression):
        url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=30) as reply:
            return [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
    with running("prometheus", *flags, port=port, folder=tmp_path):
        eventually(lambda: query("sum(up)") == [2], "the first scrapes")
        assert [ask(idle, "doomed").status for _ in range(3)] == [429, 429, 200]
        assert {ask(busy, str(number)).status for number in range(77)} == {200}
        # 2 bad of 80, where 8 may be. The replicas' own budgets are 1 and -5.7. Prometheus extrapolates a little.
        eventually(lambda: query("slo:toxiagent_budget_remaining:ratio1h") == [pytest.approx(0.75, abs=0.02)], "it")
        dashboard = json.loads((DEPLOY / "grafana/toxiagent.json").read_text())
        for panel in dashboard["panels"]:
            [target] = panel["targets"]
            labels = ", ".join(f'{label}!=""' for label in re.findall(r"{{(\w+)}}", target["legendFormat"]))
            name = re.search(r"[\w:]*toxiagent_[\w:]+", target["expr"])[0]
            asked = (selecting(target["expr"], "p", "chat"), f"{name}{{{labels}}}")
            eventually(lambda asked=asked: all(map(query, asked)), panel["title"])
            assert query(selecting(target["expr"], "another", "another")) == []
        for variable in dashboard["templating"]["list"][1:]:
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
            assert query(f'{metric}{{{label}!=""}}')

        marks = [selecting(mark["expr"], "p", "chat") for mark in dashboard["annotations"]["list"]]
        busy.api("/scenarios/full_outage/start", "POST")
        eventually(lambda: all(map(query, marks)), "the marks")
        for server in [busy, idle]:
            server.api("/reset", "POST")
        eventually(lambda: not any(map(query, marks)), "the end of the marks")


def selecting(expression, proxy, slo):
    return expression.replace("$__rate_interval", "1m").replace("$proxy", proxy).replace("$slo", slo)


def manifests(name):
    return {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())}


def test_the_sidecars_config_and_arguments_serve(serve):
    found = manifests("sidecar.yaml")
    [sidecar] = found["Deployment"]["spec"]["template"]["spec"]["initContainers"]
    flags = [word for word in sidecar["args"][1:] if "/" not in word and ":" not in word]
    flags = [word for word in flags if word not in ["--config", "--admin"]]
    server = serve(found["ConfigMap"]["data"]["proxies.yaml"], "--listen", "127.0.0.1:0", *flags)
    assert server.api("/proxies/openai/toxics/rate_limit")["enabled"] is False


def test_the_shared_deployments_config_serves_what_its_service_names(fleet):
    found = manifests("shared.yaml")
    pod = found["Deployment"]["spec"]["template"]
    ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
    config = found["ConfigMap"]["data"]["proxies.yaml"]
    assert found["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert all(f"0.0.0.0:{ports[port['targetPort']]}" in config for port in found["Service"]["spec"]["ports"])
    secret = [f"STORE=redis://:sesame@127.0.0.1:{fleet.port}", "ADMIN_TOKEN=first", "TEAM_TOKEN=second"]
    with fleet.redis():
        server = fleet.serve(config, "--listen", "127.0.0.1:0", wrapper=["env", *secret])
        server.token = "second"
        server.add("error", proxy="openai")
        assert ask(server, proxy="openai").status == 503


@pytest.mark.parametrize("name", ["sidecar.yaml", "shared.yaml"])
def test_a_container_has_room_for_the_bodies_that_it_may_hold(name):
    def mebibytes(size):
        number, unit = re.fullmatch(r"(\d+)([MG])iB?", size).groups()
        return int(number) * (1024 if unit == "G" else 1)

    found = manifests(name)
    pod = found["Deployment"]["spec"]["template"]["spec"]
    container = (pod.get("initContainers") or pod["containers"])[0]
    held = yaml.safe_load(found["ConfigMap"]["data"]["proxies.yaml"])["limits"]["held"]
    assert mebibytes(container["resources"]["limits"]["memory"]) >= 2 * mebibytes(held)


def test_the_jobs_shards_run_and_merge(tmp_path):
    job = manifests("sweep.yaml")["Job"]["spec"]
    [script] = job["template"]["spec"]["containers"][0]["args"]
    script = script.replace("/results", str(tmp_path)).replace("python agent.py", " ".join(agent("four_calls")))
    for index in range(job["completions"]):
        environment = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "JOB_COMPLETION_INDEX": str(index)}
        subprocess.run(["sh", "-c", script.replace("200", "4")], cwd=tmp_path, env=environment, check=True)
    subprocess.run([BINARY, "report", *tmp_path.glob("shard-*"), "--out", tmp_path / "all"], check=True)
    rows = json.loads((tmp_path / "all/results.json").read_text())["rows"]
    assert len({row["trial"] for row in rows}) == 4 and len(rows) == 4 * len({row["rate"] for row in rows})
