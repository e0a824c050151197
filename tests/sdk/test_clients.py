"""Real clients that are configured only by an experiment's variables reach the mock, and their provider's real path.

Importing the clients takes far longer than using them, so each test runs all of its clients in one experiment.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from isolated import ISOLATED
from strict import STRICT, TOKEN_URL, requests_in, url_of

SCRIPTS = Path(__file__).parent / "clients"

AZURE_CHAT = "/openai/deployments/gpt-4o/chat/completions?api-version=2024-10-21"
CONVERSE = "/model/anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse"
VERTEX_GEMINI = "projects/shop/locations/us-east5/publishers/google/models/gemini-2.5-flash:generateContent"
VERTEX_CLAUDE = "projects/shop/locations/us-east5/publishers/anthropic/models/claude-x:rawPredict"

# For each provider, this has the target that each of its clients requests when no proxy is in the way.
TARGETS = {
    "openai": {
        "openai": "/v1/chat/completions",
        "openai-responses": "/v1/responses",
        "requests": "/v1/chat/completions",
        "langchain-openai": "/v1/chat/completions",
        "litellm-openai": "/v1/chat/completions",
        "node-openai": "/v1/chat/completions",
    },
    "anthropic": {
        "anthropic": "/v1/messages",
        "langchain-anthropic": "/v1/messages",
        "litellm-anthropic": "/v1/messages",
        "node-anthropic": "/v1/messages",
        "node-vercel-anthropic": "/v1/messages",
    },
    "azure": {
        "openai-azure": AZURE_CHAT,
        "litellm-azure": AZURE_CHAT,
        "node-azure": AZURE_CHAT,
        "node-azure-endpoint": AZURE_CHAT,
    },
    "gemini": {
        "genai": "/v1/models/gemini-2.5-flash:generateContent",
        "litellm-gemini": "/v1beta/models/gemini-2.5-flash:generateContent",
    },
    "ollama": {
        "ollama": "/api/chat",
        "pydantic-ollama": "/v1/chat/completions",
        "litellm-ollama": "/api/chat",
    },
    "vertex": {
        "genai-vertex": f"/v1beta1/{VERTEX_GEMINI}",
        "genai-vertex-variables": f"/v1beta1/{VERTEX_GEMINI}",
        "anthropic-vertex": f"/v1/{VERTEX_CLAUDE}",
        "litellm-vertex": f"/v1/{VERTEX_GEMINI}",
        "litellm-vertex-claude": f"/v1/{VERTEX_CLAUDE}",
    },
    "bedrock": {
        "boto3": CONVERSE,
        "anthropic-bedrock": "/model/anthropic.claude-sonnet-4-5-20250929-v1:0/invoke",
        "litellm-bedrock": CONVERSE,
        "node-bedrock": CONVERSE,
    },
    "bedrock-mantle": {
        "anthropic-mantle": "/anthropic/v1/messages",
        "openai-mantle": "/openai/v1/responses",
        "litellm-mantle": "/v1/chat/completions",
        "node-mantle": "/openai/v1/chat/completions",
    },
    "cohere": {
        "cohere": "/v2/chat",
        "pydantic-cohere": "/v2/chat",
        "litellm-cohere": "/v2/chat",
    },
}

# An experiment in which no fault fires is an error.
HARMLESS = ["--toxic", "latency:latency=1ms"]

# These keep the clients from calling anything but the model, even if the experiment gives them no credentials.
QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "NO_GCE_CHECK": "true",
}


def command_of(clients):
    """Python's clients run first and then Node's, each in the order given."""
    in_node = [name for name in clients if name.startswith("node-")]
    in_python = [name for name in clients if name not in in_node]
    python = shlex.join([sys.executable, str(SCRIPTS / "ask.py"), *in_python])
    node = shlex.join(["node", str(SCRIPTS / "ask.js"), *in_node])
    return ["sh", "-c", f"{python} && {node}"]


@pytest.fixture
def ask(experiment, tmp_path):
    """Runs clients under `toxiagent run`, asserts that each printed its answer, and returns what the stubs got."""

    def run(clients, *flags, **variables):
        environment = os.environ | QUIET | {"HOME": str(tmp_path)} | variables
        wrapper = [*ISOLATED, *STRICT]
        result = experiment("run", *HARMLESS, *flags, agent=command_of(clients), wrapper=wrapper, env=environment)
        log = result.folder / "logs" / "run-1.log"
        assert log.exists(), result.output
        printed = log.read_text()
        # The mock's answer quotes the question, which is the client's name.
        answered = re.findall(r"^(\S+): You asked: “\1”", printed, re.MULTILINE)
        assert sorted(answered) == sorted(clients), printed
        assert result.code == 0, result.output
        return requests_in(result.output)

    return run


@pytest.fixture
def google_login(tmp_path):
    """Vertex has no key. This variable names a user's own login, whose tokens come from a stub."""
    login = {
        "type": "external_account_authorized_user",
        "token_url": TOKEN_URL,
        "refresh_token": "placeholder",
        "client_id": "placeholder",
        "client_secret": "placeholder",
    }
    file = tmp_path / "google-login.json"
    file.write_text(json.dumps(login))
    return {"GOOGLE_APPLICATION_CREDENTIALS": str(file)}


@pytest.fixture
def config(tmp_path):
    def write(proxies):
        file = tmp_path / "clients.yaml"
        file.write_text(json.dumps({"proxies": proxies}))
        return file

    return write


@pytest.mark.parametrize("provider", TARGETS)
def test_each_client_reaches_its_providers_real_path(ask, google_login, provider):
    targets = TARGETS[provider]
    seen = ask(targets, "--upstream", url_of(provider), "--provider", provider, **google_login)
    assert seen == [(provider, target) for target in targets.values()]


def test_the_mock_answers_every_client(ask, google_login):
    clients = [name for targets in TARGETS.values() for name in targets]
    # This client refuses an endpoint while OPENAI_BASE_URL is set, and OpenAI's clients need that to find the mock.
    clients.remove("node-azure-endpoint")
    assert ask(clients, **google_login) == []


def test_the_mock_answers_nodes_azure_client_with_an_endpoint_once_azure_is_named(ask):
    assert ask(["node-azure", "node-azure-endpoint"], "--provider", "azure") == []


def test_the_mock_answers_aws_clients_though_the_user_has_a_bedrock_token(ask):
    # Given the token, boto3 would refuse to use plain HTTP.
    assert ask(["boto3", "node-bedrock"], AWS_BEARER_TOKEN_BEDROCK="placeholder") == []


def test_the_mock_answers_nodes_bedrock_client_with_no_key_once_mantle_is_named(ask):
    assert ask(["node-mantle-variable"], "--provider", "bedrock-mantle") == []


@pytest.mark.parametrize("host", ["bedrock-runtime.us-west-2.amazonaws.com", "bedrock-mantle.us-west-2.api.aws"])
@pytest.mark.parametrize("flags", [[], ["--intercept"]])
def test_a_real_aws_upstream_leaves_the_users_credentials_alone(experiment, tmp_path, host, flags):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "AWS_BEARER_TOKEN_BEDROCK": "own"}
    agent = ["sh", "-c", 'echo "got [$AWS_BEARER_TOKEN_BEDROCK] [$AWS_ACCESS_KEY_ID] [$AWS_REGION]"']
    flags = [*HARMLESS, *flags, "--upstream", f"https://{host}"]
    assert "got [own] [] []" in experiment("run", *flags, agent=agent, wrapper=ISOLATED, env=environment).output


def test_a_declared_variable_leads_to_its_siblings(experiment, config):
    proxies = [{"name": "p", "upstream": "mock", "env": {"AWS_BEDROCK_BASE_URL": "{url}/openai/v1"}}]
    agent = ["sh", "-c", 'echo "got $ANTHROPIC_BEDROCK_MANTLE_BASE_URL"']
    result = experiment("run", *HARMLESS, "--config", config(proxies), agent=agent)
    assert re.search(r"got http://127.0.0.1:\d+/anthropic\n", result.output)


def test_the_provider_flag_is_refused_where_the_config_has_the_models_proxy(experiment, config):
    file = config([{"name": "p", "upstream": "http://127.0.0.1:1"}])
    result = experiment("run", *HARMLESS, "--config", file, "--provider", "anthropic", agent=["true"])
    assert result.code == 2 and "`provider` key" in result.output


def test_each_providers_variables_go_to_the_proxy_that_is_named_for_it(ask, config, google_login):
    proxies = [{"name": provider, "upstream": url_of(provider)} for provider in TARGETS]
    first_clients = {provider: next(iter(targets)) for provider, targets in TARGETS.items()}
    seen = ask(first_clients.values(), "--config", config(proxies), **google_login)
    assert seen == [(provider, TARGETS[provider][name]) for provider, name in first_clients.items()]


def test_clients_trust_a_proxy_with_automatic_tls(ask, config):
    proxies = [{"name": "model", "upstream": "mock", "tls": "auto"}]
    clients = ["openai", "requests", "boto3", "node-openai", "node-bedrock"]
    assert ask(clients, "--config", config(proxies)) == []
