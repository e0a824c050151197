import itertools
import os
import shutil
import subprocess
import threading

import pytest
from canned import Upstream
from fleet import Fleet
from harness import BINARY, WITH_AWS_KEYS, Experiment, Server, Shop
from scripts import environment, python
from websockets.sync.server import serve as serve_websockets

# No test may pick up a real key, base URL or egress proxy.
for name in list(os.environ):
    if (
        name.upper().startswith(
            (
                "OPENAI_",
                "AZURE_",
                "ANTHROPIC_",
                "GOOGLE_",
                "GEMINI_",
                "OLLAMA_",
                "AWS_",
                "BEDROCK_",
                "CO_",
                "COHERE_",
                "VERTEX",
                "CLOUD_ML",
                "LANGCHAIN_",
                "LANGSMITH_",
                "TOXIAGENT_",
            )
        )
        or name.upper().endswith("_PROXY")
        or name in ("LOG_LEVEL", "GITHUB_ACTIONS")
    ):
        del os.environ[name]
# Otherwise LiteLLM fetches its price list when it is imported.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


@pytest.fixture
def serve(tmp_path_factory):
    """Starts servers from a config, and stops them after the test."""
    started = []

    def start(config, *flags, wrapper=()):
        started.append(Server(tmp_path_factory.mktemp("server"), config, flags, wrapper))
        return started[-1].wait_until_up()

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
        server.shutdown()


@pytest.fixture
def fleet(serve, tmp_path):
    return Fleet(serve, tmp_path)


@pytest.fixture(
    params=[
        "openai",
        "azure",
        "responses",
        "anthropic",
        "gemini",
        "ollama",
        "converse",
        "bedrock",
        "interactions",
        "cohere",
    ]
)
def dialect(request):
    """Vertex has Anthropic's bodies, and Completions has no history or tools. `matrix.every_dialect` adds the two."""
    return request.param


@pytest.fixture
def cell_of(serve, dialect):
    # The SDKs take seconds to import, which tests that use none of them are spared.
    from matrix import Cell

    upstream = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    # A toxic edits a request that has an AWS signature only if the proxy can sign it again.
    hop = {"name": "p", "upstream": f"http://{upstream.address()}", "sign": "aws"}
    server = serve({"seed": 1, "proxies": [hop]}, wrapper=WITH_AWS_KEYS)
    return lambda streamed: Cell(server, f"http://{server.address()}", dialect, streamed)


@pytest.fixture(params=["whole", "streamed"])
def cell(request, cell_of):
    return cell_of(request.param == "streamed")


@pytest.fixture
def stream(cell_of):
    return cell_of(True)


@pytest.fixture
def shop():
    with Shop() as server:
        yield server
        server.shutdown()


@pytest.fixture
def websocket_url():
    def echo(connection):
        for message in connection:
            connection.send(message)

    with serve_websockets(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}"


@pytest.fixture
def experiment(tmp_path):
    """Runs a command of the binary in a folder of its own. `agent` is what follows `--`."""
    numbers = itertools.count()

    def run(*arguments, agent=(), wrapper=(), **options):
        folder = tmp_path / f"out-{next(numbers)}"
        command = [*wrapper, BINARY, *map(str, arguments), "--out", folder, *(["--", *agent] if agent else [])]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
        finished = subprocess.run(command, cwd=tmp_path, text=True, timeout=280, **options)
        assert "panicked" not in finished.stdout
        return Experiment(finished.returncode, finished.stdout, folder)

    return run


@pytest.fixture
def check(experiment):
    """Runs `check` on a script that may use all that `scripts.PRELUDE` defines."""
    return lambda *flags, script: experiment("check", *flags, agent=python(script), env=environment())


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, request):
    """With SCREENSHOTS naming a folder, each test leaves a picture of its last page there."""
    with browser.new_context(
        viewport={"width": 1200, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        assert errors == []
