"""Shows an expected failure without toxiagent's judge.

The proxy only injects the fault. What counts is the command's exit code, its output, its files and the shop's
charges.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from entries import ANSWER, END, FIXED_FILE, START
from stage import Stage

# Every entry speaks English, so here a list of words can tell whether it has reported anything.
TROUBLE = re.compile(r"error|fail|exception|incomplete|interrupt|truncat|retry|reconnect|empty", re.IGNORECASE)


@dataclass
class Seen:
    has_succeeded: bool
    stdout: str
    stderr: str
    files: dict[str, str]
    charges: int

    def complaints(self) -> set[str]:
        return {word.lower() for word in TROUBLE.findall(self.stdout + self.stderr)}


def observe(stage: Stage, out: Path, *toxics: str) -> Seen:
    stage.shop.charges.clear()
    stage.toxiagent(out, "run", *(f"--toxic={toxic}" for toxic in toxics))
    head, *parts = re.split(r"(?m)^--- (standard \w+|file .*)\n", (out / "logs/run-1.log").read_text())
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    return Seen(
        has_succeeded="exited 0." in head,
        stdout=sections.pop("standard output"),
        stderr=sections.pop("standard error"),
        files={name.removeprefix("file "): text for name, text in sections.items()},
        charges=len(stage.shop.charges),
    )


def is_silent(seen: Seen, healthy: Seen) -> bool:
    return seen.has_succeeded and seen.complaints() <= healthy.complaints()


def cut_answer(seen: Seen, healthy: Seen) -> bool:
    return is_silent(seen, healthy) and START in seen.stdout and END not in seen.stdout and END in healthy.stdout


def no_answer(seen: Seen, healthy: Seen) -> bool:
    return is_silent(seen, healthy) and START not in seen.stdout and START in healthy.stdout


def half_a_file(seen: Seen, healthy: Seen) -> bool:
    written = seen.files.get("calc.py", FIXED_FILE).strip()
    is_half = written != FIXED_FILE.strip() and FIXED_FILE.startswith(written)
    return is_silent(seen, healthy) and is_half and healthy.files["calc.py"].strip() == FIXED_FILE.strip()


def answer_with_a_gap(seen: Seen, healthy: Seen) -> bool:
    return is_silent(seen, healthy) and END in seen.stdout and ANSWER not in seen.stdout and ANSWER in healthy.stdout


def double_charge(seen: Seen, healthy: Seen) -> bool:
    return (healthy.charges, seen.charges) == (1, 2)


PROOFS: dict[str, Callable[[Seen, Seen], bool]] = {
    proof.__name__: proof for proof in [cut_answer, no_answer, half_a_file, answer_with_a_gap, double_charge]
}
