import os

import pytest
from harness import Server

# No test may pick up a real key, base URL or egress proxy.
for name in list(os.environ):
    if name.upper().startswith(("OPENAI_", "TOXIAGENT_")) or name.upper().endswith("_PROXY") or name == "LOG_LEVEL":
        del os.environ[name]


@pytest.fixture
def serve(tmp_path_factory):
    """Starts servers from a config, and stops them after the test."""
    started = []

    def start(config, *flags):
        started.append(Server(tmp_path_factory.mktemp("server"), config, flags))
        return started[-1].wait_until_up()

    yield start
    for server in started:
        server.stop()
