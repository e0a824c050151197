import pytest
from canned import Hop


@pytest.fixture
def hop_to(serve, upstream):
    """Starts a proxy in front of `upstream`, with more keys for the proxy and for the config."""

    def start(proxy=None, wrapper=(), **config):
        proxies = [{"name": "p", "upstream": upstream.url, **(proxy or {})}]
        return Hop(serve({"seed": 1, "proxies": proxies, **config}, wrapper=wrapper), upstream)

    return start


@pytest.fixture
def hop(hop_to):
    return hop_to()


@pytest.fixture
def mock(hop_to):
    return hop_to({"upstream": "mock"})
