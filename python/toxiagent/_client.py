"""The admin API."""

import itertools
import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]
_OWN_KEYS = {"name", "stream", "toxicity", "enabled", "match", "except", "when", "ttl", "seed", "attributes"}


class ToxiagentError(Exception):
    """The server refused a call, or could not be started or reached."""


class _IgnoredKeyError(ToxiagentError):
    """The server made the change, but without one of its keys."""


class Client:
    def __init__(self, url: str = "http://127.0.0.1:8474", token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        # An egress proxy in the environment could not reach a server on this machine.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._toxics: list[Toxic] = []
        self._writes: list[tuple[str, str]] = []

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Any route. A reply that is not JSON comes back as text."""
        if path == "/reset":
            for toxic in self._toxics:
                toxic._last = toxic.stats
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, content, self._headers, method=method)
        try:
            with self._opener.open(request, timeout=30) as reply:
                # Toxiproxy's own types only warn of a misspelt key, which would leave a test with no fault.
                if warning := reply.headers["Warning"]:
                    raise _IgnoredKeyError(f"{method} {path}: {warning}")
                text = reply.read().decode()
                return json.loads(text) if text.startswith(("{", "[")) else text or None
        except urllib.error.HTTPError as error:
            text = error.read().decode(errors="replace")
            refusal = json.loads(text) if text.startswith("{") else {"error": text.strip()}
            reasons = (refusal[key] for key in ["error", "hint"] if key in refusal)
            raise ToxiagentError(f"{method} {path}: {': '.join(reasons)}") from None
        except OSError as error:
            raise ToxiagentError(f"cannot reach {self.url}: {error}") from error

    def proxy(
        self, upstream: str, *, name: str | None = None, writes: Iterable[str] = (), must_fire: bool = True, **keys: Any
    ) -> "Proxy":
        """Adds a proxy, on a free port. `writes` are routes like `POST /orders/{id}`. `keys` are the config's.

        Each of `toxics` may have a `must_fire` key, as `Proxy.toxic` takes it. This `must_fire` is their default.
        """
        toxics = [dict(toxic) for toxic in keys.pop("toxics", None) or []]
        # The server may list the toxics in another order, so each that has its own `must_fire` needs a name.
        must_each_fire = {}
        for toxic in toxics:
            if "must_fire" in toxic:
                taken = [each.get("name", "") for each in toxics]
                toxic["name"] = toxic.get("name") or _free(toxic.get("type", "toxic"), taken)
                must_each_fire[toxic["name"]] = toxic.pop("must_fire")
        routes = list(keys.pop("routes", []))
        writes = [writes] if isinstance(writes, str) else list(writes)
        for write in writes:
            method, _, path = write.strip().partition(" ")
            if not path.strip().startswith("/"):
                raise ToxiagentError(f"{write!r}: write a route like 'POST /charges'")
            glob = re.sub(r"\{\w*\}", "*", path.strip())
            routes.append({"name": write, "match": {"method": method, "path": glob}, "idempotent": False})
        spec: Json = {"name": name or _free("proxy", self.call("GET", "/proxies")), "listen": "127.0.0.1:0"}
        spec |= {"upstream": upstream, "toxics": toxics, **keys, **({"routes": routes} if routes else {})}
        made = self.call("POST", "/proxies", spec)
        scheme = "" if "://" not in upstream and upstream != "mock" else "https://" if keys.get("tls") else "http://"
        proxy = Proxy(self, made["name"], scheme + made["listen"] + ("/v1" if _is_model(upstream) else ""))
        for toxic in made["toxics"]:
            if must_each_fire.get(toxic["name"], must_fire):
                self._toxics.append(Toxic(proxy, toxic["name"]))
        self._writes += [(proxy.name, write) for write in writes]
        return proxy

    def findings(self) -> list[Json]:
        return list(self.call("GET", "/findings"))

    def journal(self) -> list[Json]:
        return list(self.call("GET", "/journal"))

    def unfired(self) -> list["Toxic"]:
        """The toxics added through this client that have never acted."""
        return [toxic for toxic in self._toxics if not toxic.injected]


@dataclass
class Proxy:
    client: Client
    name: str
    url: str
    """What to give the agent. For the mock and for a cassette it ends in `/v1`, as OpenAI's SDKs want."""

    @property
    def origin(self) -> str:
        """Without `/v1`, as the other providers' SDKs want."""
        return self.url.removesuffix("/v1")

    def toxic(self, type: str, *, must_fire: bool = True, **keys: Any) -> "Toxic":
        """Adds a toxic or a fault. `keys` are its attributes, and its own keys such as `when`, `match`, `except_`.

        `must_fire=False` is for one that a good agent never sets off, such as a `usage_limit`.
        """
        path = f"/proxies/{quote(self.name, safe='')}/toxics"
        taken = [each["name"] for each in self.client.call("GET", path)]
        spec = {"name": _free(type, taken), "type": type, **_nested(keys)}
        try:
            toxic = Toxic(self, self.client.call("POST", path, spec)["name"])
        except _IgnoredKeyError:
            Toxic(self, spec["name"]).remove()
            raise
        if must_fire:
            self.client._toxics.append(toxic)
        return toxic


@dataclass
class Toxic:
    proxy: Proxy
    name: str
    _last: Json | None = None

    @property
    def stats(self) -> Json:
        """`matched`, `injected` and `skipped`. After another client's reset they are counted from the journal."""
        if self._last:
            return self._last
        toxics = self.proxy.client.call("GET", "/proxies").get(self.proxy.name, {}).get("toxics", [])
        for toxic in toxics:
            if toxic["name"] == self.name:
                return dict(toxic["stats"])
        journal = [each for each in self.proxy.client.journal() if each["proxy"] == self.proxy.name]
        injected, skipped = (
            sum(entry["name"] == self.name for each in journal for entry in each[key]) for key in ["toxics", "skipped"]
        )
        return {"matched": injected + skipped, "injected": injected, "skipped": skipped}

    @property
    def injected(self) -> int:
        return int(self.stats["injected"])

    def update(self, **keys: Any) -> None:
        before = self.proxy.client.call("GET", self._path)
        try:
            self.proxy.client.call("PATCH", self._path, _nested(keys))
        except _IgnoredKeyError:
            self.proxy.client.call("PATCH", self._path, {"match": {}, "except": {}, "when": {}} | before)
            raise

    def remove(self) -> None:
        self._last = self.stats
        self.proxy.client.call("DELETE", self._path)

    @property
    def _path(self) -> str:
        return f"/proxies/{quote(self.proxy.name, safe='')}/toxics/{quote(self.name, safe='')}"


def _is_model(upstream: str) -> bool:
    return upstream == "mock" or upstream.startswith("cassette://")


def _free(base: str, taken: Iterable[str]) -> str:
    names, used = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(2))), set(taken)
    return next(name for name in names if name not in used)


def _nested(keys: Json) -> Json:
    keys = {key.removesuffix("_"): value for key, value in keys.items()}
    attributes = {key: value for key, value in keys.items() if key not in _OWN_KEYS} | keys.get("attributes", {})
    return {key: value for key, value in keys.items() if key in _OWN_KEYS} | {"attributes": attributes}
