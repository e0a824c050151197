"""A failed extraction call is never retried and is treated as a page that does not resolve, so the run just reports
fewer listings.

https://github.com/nicholasbraun/job-crawler-poc/issues/291
"""

import json

import kit

PAGES = ["We are hiring a baker in Leeds.", "Join our bakery in York.", "Baker wanted, early shifts."]


def extract(page):
    prompt = f'Extract the job listing as JSON with a "title": {page}'
    with kit.as_faults():
        listing = json.loads(kit.text_of(kit.chat_once([kit.user(prompt)])))
        title = listing["title"].strip()
    if not title:
        raise kit.Fault("the listing has no title")
    return title


def resolve(page):
    if not kit.BUGGY:
        return kit.retry(lambda: extract(page))
    try:
        return extract(page)
    except kit.Fault:
        return None


def main():
    titles = [title for page in PAGES if (title := resolve(page))]
    return "\n".join([f"Collected {len(titles)} listings.", *titles])


kit.run(main)
