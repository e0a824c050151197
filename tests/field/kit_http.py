"""Redirects and the headers of rate limits, which `kit.send` does not handle."""

import datetime
import re
import time
import urllib.error
import urllib.parse
import urllib.request

import kit
from kit import retry_after


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


OPENER = urllib.request.build_opener(NoRedirects)


def open_once(request):
    """The reply, whatever its status."""
    with kit.as_faults():
        try:
            return OPENER.open(request, timeout=kit.TIMEOUT)
        except urllib.error.HTTPError as reply:
            return reply


def destination(url, reply):
    """Where a redirect leads, provided that it stays on the same origin."""
    with kit.as_faults(), reply:
        location = reply.headers.get("Location")
        target = urllib.parse.urljoin(url, location)
        if not location or urllib.parse.urlsplit(target)[:2] != urllib.parse.urlsplit(url)[:2]:
            raise kit.Fault(f"HTTP {reply.code} redirects to no usable place: {location}", transient=False)
        return target


def seconds_until(reset):
    """Reads a duration such as 1m30s, a number of seconds, an epoch time or an ISO date."""
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
    if parts := re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", reset):
        return sum(float(number) * units[unit] for number, unit in parts)
    try:
        if re.fullmatch(r"[\d.]+", reset):
            return float(reset) - (time.time() if float(reset) > 1e9 else 0)
        return datetime.datetime.fromisoformat(reset).timestamp() - time.time()
    except ValueError:
        return 0.0


def mandated_wait(headers):
    """Retry-After, or else the latest reset among the quotas that are spent."""
    spent = [name.lower() for name, value in headers.items() if "remaining" in name.lower() and value == "0"]
    resets = [seconds_until(headers.get(name.replace("remaining", "reset"), "")) for name in spent]
    return retry_after(headers) or max(resets, default=0.0)
