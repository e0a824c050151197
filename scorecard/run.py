"""Runs `check` on real frameworks, and compares each row with its expected verdict.

It installs the packages first, and then starts itself again in a network namespace that has only loopback.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from entries import ENTRIES, Entry
from proofs import PROOFS, observe
from stage import FOLDER, Stage, install, staged

EXPECTED = Path(__file__).with_name("expected.json")
VERDICTS = ["pass", "warn", "fail"]


def name_of(row: dict[str, Any]) -> str:
    """The tools of an MCP server share one route."""
    return " ".join(filter(None, [row["fault"], row["route"], row["tool"]]))


def rows_of(stage: Stage) -> dict[str, str]:
    out = FOLDER / stage.entry.name / "check"
    stage.toxiagent(out, "check")
    checks = json.loads((out / "results.json").read_text())["checks"]
    return {name_of(row): row["verdict"] for row in checks if row["verdict"] != "skip"}


def differences(rows: dict[str, str], expected: dict[str, Any]) -> list[str]:
    """A row that is not listed is expected to pass. One under `varies` may pass or warn."""
    wanted = dict.fromkeys(rows, "pass")
    wanted |= dict.fromkeys(expected["warn"], "warn")
    wanted |= {row: "warn" if rows.get(row) == "warn" else "pass" for row in expected.get("varies", [])}
    wanted |= dict.fromkeys(expected["fail"], "fail")
    wrong = [f"{row}: {rows.get(row)}, not {verdict}" for row, verdict in wanted.items() if rows.get(row) != verdict]
    if len(rows) != expected["rows"]:
        wrong.append(f"{len(rows)} rows, not {expected['rows']}")
    return wrong


def unproven(stage: Stage, failures: dict[str, dict[str, str]]) -> list[str]:
    folder = FOLDER / stage.entry.name
    healthy = observe(stage, folder / "healthy", "latency:latency=1")
    wrong = []
    for number, (row, proof) in enumerate(failures.items()):
        # A fallback's route has traffic only during another fault.
        toxics = [proof[key] for key in ["during", "toxic"] if key in proof]
        seen = observe(stage, folder / f"proof-{number}", *toxics)
        if not PROOFS[proof["shows"]](seen, healthy):
            wrong.append(f"{row}: {proof['toxic']} did not show {proof['shows']}")
    return wrong


def score(entry: Entry, expected: dict[str, Any]) -> bool:
    with staged(entry) as stage:
        rows = rows_of(stage)
        wrong = differences(rows, expected) + unproven(stage, expected["fail"])
    counts = Counter(rows.values())
    cells = [entry.name, *(str(counts[verdict]) for verdict in VERDICTS), "; ".join(wrong) or "as expected"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return not wrong


def main() -> None:
    names = [entry.name for entry in ENTRIES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    entries = [entry for entry in ENTRIES if entry.name in arguments.only]

    if not arguments.isolated:
        for entry in entries:
            install(entry.environment)
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.argv, "--isolated"])

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    expected = json.loads(EXPECTED.read_text())
    print("| Agent | Pass | Warn | Fail | Result |\n|---|---|---|---|---|")
    results = [score(entry, expected[entry.name]) for entry in entries]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
