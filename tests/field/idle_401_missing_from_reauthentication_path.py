"""The HTTP tool signs in again on 403 and on a session timeout, but hands the 401 of an idle session to the caller.

https://github.com/oisee/vibing-steampunk/issues/32
"""

import os

import kit

RENEWABLE = (403,) if kit.BUGGY else (401, 403)


class Backend:
    def __init__(self) -> None:
        self.headers: dict[str, str] = {}
        kit.retry(self.sign_in)

    def sign_in(self) -> None:
        """Fetches a new token, which also opens a new session."""
        reply = kit.send(os.environ["SHOP_URL"] + "/session", headers={"X-CSRF-Token": "fetch"})
        kit.reject_error(kit.read_json(reply))
        token = reply.headers.get("X-CSRF-Token")
        self.headers = {"X-CSRF-Token": token} if token else {}

    def get(self, path: str) -> str:
        return kit.retry(lambda: kit.shop_once(path, headers=self.headers, expect=("state", "price")))

    def get_order(self, arguments: dict) -> str:
        path = f"/orders/{arguments['order']}"
        try:
            return self.get(path)
        except kit.Fault as fault:
            session_timed_out = fault.status == 400 and "session timeout" in fault.body.lower()
            if fault.status not in RENEWABLE and not session_timed_out:
                raise
        kit.retry(self.sign_in)
        return self.get(path)


def main() -> str:
    backend = Backend()
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), backend.get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
