"""Starts toxiagent, and calls its admin API."""

from toxiagent._client import Client, Proxy, ToxiagentError, Toxic
from toxiagent._server import Server

__all__ = ["Client", "Proxy", "Server", "ToxiagentError", "Toxic"]
