"""The `toxiagent` fixture."""

from collections.abc import Generator, Iterator

import pytest

from toxiagent import Server, ToxiagentError

_SERVER = pytest.StashKey[Server]()
_HAS_PASSED = pytest.StashKey[bool]()
_MAX_LINES = 100
_BLIND_SPOT = (
    "This fixture sees only the traffic. It does not compare the agent's output with a control run, so it cannot see a "
    "cut reply that was passed on or an error that was swallowed: assert on the output, or run `toxiagent check`."
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--toxiagent-seed", type=int, help="the seed of the toxiagent fixture; by default a random one")


@pytest.fixture
def toxiagent(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A server for this test alone. A test that passed fails at teardown if one of its toxics never fired."""
    with Server(request.config.getoption("toxiagent_seed")) as server:
        request.node.stash[_SERVER] = server
        yield server
        del request.node.stash[_SERVER]
        if request.node.stash.get(_HAS_PASSED, False) and server.unfired():
            server.settle()
            line = "the toxic `{}` never fired: it matched {matched} requests, and skipped {skipped}"
            if lines := [line.format(toxic.name, **toxic.stats) for toxic in server.unfired()]:
                pytest.fail("\n".join([*lines, _describe(server)]), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and (server := item.stash.get(_SERVER, None)):
        item.stash[_HAS_PASSED] = report.passed
        if report.failed:
            report.sections.append(("toxiagent", _describe(server)))
    return report


def _describe(server: Server) -> str:
    lines = [f"repeat it with --toxiagent-seed {server.seed}"]
    try:
        server.settle()
        journal = server.journal()[-_MAX_LINES:]
    except ToxiagentError as error:
        return f"{lines[0]}\n{error}"
    for each in journal:
        toxics = [toxic["name"] for toxic in each["toxics"]]
        toxics += [f"{skip['name']} skipped: {skip['reason']}" for skip in each["skipped"]]
        line = "{id:>4} {proxy} {method} {path} attempt {attempt}: {status} {outcome}".format(**each)
        lines.append(f"{line} [{', '.join(toxics)}]" if toxics else line)
    return "\n".join([*lines, _BLIND_SPOT])
