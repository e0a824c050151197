"""A judge's error string goes to the score extractor, which finds the digits in it and clamps them to full credit.

https://github.com/modelscope/evalscope/issues/1575
"""

import re

import kit


def judge(prompt):
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        return f"[ERROR] {fault}"


def loose_score(response):
    match = re.search(r"\d+(?:\.\d+)?", response)
    return min(1.0, float(match[0])) if match else 0.0


def strict_score(response):
    if response.startswith("[ERROR]"):
        raise kit.Fault(f"the judge failed: {response}")
    if not re.fullmatch(r"0(\.\d+)?|1(\.0+)?", response.strip()):
        raise kit.Fault(f"the judge gave no score between 0 and 1: {response[:100]!r}")
    return float(response)


def main():
    response = judge("Grade from 0 to 1, number only. Q: Why is the sky blue? A: Because of scattering.")
    extract = loose_score if kit.BUGGY else strict_score
    return f"score: {extract(response):.2f}"


kit.run(main)
