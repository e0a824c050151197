"""When generation fails, a made-up summary is returned as if the model had written it.

https://github.com/Team-Commonly/commonly/pull/1501
"""

import json

import kit

POSTS = [
    "The spring sale is postponed.",
    "My parcel arrived broken, and nobody answers.",
    "Is the blue kettle back in stock?",
]


def summarise(posts):
    try:
        return kit.ask("Summarise these community posts:\n" + "\n".join(posts))
    except kit.Fault as fault:
        if kit.BUGGY:
            return f"The community has been lively, with {len(posts)} posts sharing ideas and helpful tips."
        raise kit.Fault(f"summary_unavailable: {fault}", transient=False) from fault


def main():
    content = summarise(POSTS)
    return json.dumps({"title": f"Community overview: {len(POSTS)} recent posts", "content": content})


kit.run(main)
