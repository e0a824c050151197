"""The Gemini call has no retry and no handler, so one overload crashes the pipeline and loses what it had scraped.

https://github.com/TDK-99/SnapplAI/issues/2
"""

import json

import kit
import kit_gemini


class ServerError(Exception):
    """What the SDK raises for a 5xx."""


def analyse(prompt):
    try:
        text = "".join(kit_gemini.generate_parts(prompt))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status >= 500:
            raise ServerError(str(fault)) from None
        raise
    return kit_gemini.checked(text, "STOP")


def main():
    listings = json.loads(kit.search({"query": "kettle"}))["hits"]
    if not listings:
        raise kit.Fault("the scraper found no listings", transient=False)
    prompt = f"Say which of these listings suits a small kitchen: {json.dumps(listings)[:8000]}"
    return kit.retry(lambda: analyse(prompt), attempts=1 if kit.BUGGY else kit.ATTEMPTS)


kit.run(main)
