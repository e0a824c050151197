"""One cell of dialect × whole or streamed: an official SDK, the proxy, and a hop further, the mock."""

from dataclasses import dataclass

import pytest
from harness import Server
from providers import PROVIDERS

HISTORY = [
    ("system", "Be brief."),
    ("user", "An old question, long enough to be worth dropping."),
    ("assistant", "An old answer, long enough to be worth dropping."),
    ("user", "Where is order 4417?"),
]
# Each of these has the bodies and the SDK of another dialect, and so its outcomes, unless a table says otherwise.
ALIKE = {"azure": "openai", "bedrock": "anthropic", "vertex": "anthropic"}
# This widens a test to the dialects that the `dialect` fixture leaves out.
every_dialect = pytest.mark.parametrize("dialect", PROVIDERS)


@dataclass
class Cell:
    server: Server
    url: str
    dialect: str
    streamed: bool

    def __post_init__(self):
        self.provider = PROVIDERS[self.dialect](self.url)

    def ask(self, history=HISTORY, tools=False, timeout=None):
        provider = PROVIDERS[self.dialect](self.url, timeout) if timeout else self.provider
        return provider.ask(history, self.streamed, tools)

    def outcome(self, **options):
        """The answer, or the name of what was raised."""
        try:
            return self.ask(**options)
        except Exception as error:
            return type(error).__name__

    def expected(self, table):
        """Looks this cell up by `dialect`, or `dialect-streamed`, or else as the one it is like. `*` is the rest."""
        dialect = self.dialect if self.dialect in table else ALIKE.get(self.dialect, self.dialect)
        keys = [f"{dialect}-streamed"] * self.streamed + [dialect, "*"]
        return next(table[key] for key in keys if key in table)

    def only(self, kind, attributes=None, **keys):
        """Makes this the only toxic, and empties the journal."""
        self.server.api("/reset", "POST")
        self.server.add(kind, attributes, **keys)
        self.server.api("/journal", "DELETE")

    def exchange(self):
        return self.server.exchanges(1)[-1]
