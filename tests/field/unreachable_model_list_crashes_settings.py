"""The request for the local server's models is not guarded, so a failed connection crashes a page that could list the
built-in ones.

https://github.com/yogeshojha/rengine/pull/1539
"""

import json
import os
import sys
import urllib.request

import kit

BUILT_IN = ["gpt-test"]


def names_in(payload):
    return [model["id"] for model in payload["data"]]


def local_models():
    url = os.environ["OPENAI_BASE_URL"] + "/models"
    headers = {"Authorization": "Bearer test"}
    if kit.BUGGY:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=kit.TIMEOUT) as reply:
            return names_in(json.load(reply))
    try:
        return kit.retry(lambda: names_in(kit.read_json(kit.send(url, headers=headers))))
    except kit.Fault as fault:
        print(f"warning: only built-in models are listed, as the local list failed: {fault}", file=sys.stderr)
        return []


def main():
    models = BUILT_IN + local_models()
    print("Models: " + ", ".join(models))
    return kit.ask("Describe an open redirect in one line.", model=models[0])


kit.run(main)
