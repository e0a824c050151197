"""The metrics, the OpenAPI document and the config schema, checked by their own standard tools."""

import json
import subprocess
import urllib.error
import urllib.request

import jsonschema
import openapi_spec_validator
import pytest
import yaml
from harness import BINARY, ROOT

AWKWARD = 'a"b\\"c\\n{d="e"},é'


@pytest.fixture
def busy(serve):
    """A server that has had every kind of exchange, under names that need escaping."""
    toxics = [{"name": AWKWARD, "type": "error", "when": {"nth": 2}}, {"type": "truncate_context"}, {"type": "latency"}]
    routes = [{"name": AWKWARD, "match": {"method": "POST"}}]
    server = serve(
        {
            "proxies": [{"name": "p", "upstream": "mock", "routes": routes, "toxics": toxics}],
            "slos": [{"name": AWKWARD}],
            "prices": {"*": {"input": 1}},
        }
    )
    for _ in range(3):
        body = json.dumps({"model": "m", "stream": True, "messages": [{"role": "user", "content": "hi"}]}).encode()
        try:
            urllib.request.urlopen(f"http://{server.address()}/v1/chat/completions", body, timeout=30).read()
        except urllib.error.HTTPError as error:
            assert error.code == 503
    return server


def test_promtool_accepts_the_metrics_and_labels_keep_their_text(busy):
    metrics = busy.text("/metrics")
    result = subprocess.run(["promtool", "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    for label in ["route", "toxic", "slo"]:
        assert f"{label}={json.dumps(AWKWARD, ensure_ascii=False)}" in metrics
    documented = (ROOT / "docs" / "observing.md").read_text()
    names = [line.split()[2] for line in metrics.splitlines() if line.startswith("# TYPE")]
    assert len(names) >= 14
    assert [name for name in names if f"`{name.removeprefix('toxiagent_')}`" not in documented] == []


def test_the_openapi_document_is_valid_and_true(busy):
    document = busy.api("/openapi.json")
    openapi_spec_validator.validate(document)
    busy.api("/slos", "POST", {"name": "s"})
    checked = 0
    for template, operations in document["paths"].items():
        schema = (
            operations.get("get", {}).get("responses", {}).get("200", {}).get("content", {}).get("application/json")
        )
        if schema:
            reply = busy.api(template.format(proxy="p", toxic="latency_downstream", slo="s", scenario="full_outage"))
            jsonschema.validate(reply, {**schema["schema"], "components": document["components"]})
            checked += 1
    assert checked >= 12


def test_the_config_schema_takes_the_samples_and_refuses_mistakes():
    schema = json.loads(subprocess.run([BINARY, "schema"], capture_output=True, check=True).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    for sample in [ROOT / "proxies.yaml", *(ROOT / "tests" / "formats").glob("proxies-*.yaml")]:
        jsonschema.validate(yaml.safe_load(sample.read_text()), schema)
    for toxic in [{"type": "eror"}, {"type": "error", "toxicity": 30}, {"type": "error", "attributes": {"latency": 1}}]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"proxies": [{"name": "p", "upstream": "mock", "toxics": [toxic]}]}, schema)
