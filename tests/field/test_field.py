"""Agents that are modelled on public bug reports, each with a fixed twin.

The lists are model-labelled. `found_by` has the faults that show an agent's flaw, and is null for a known miss.
`max_wait` is given where the twin has a longer timeout than most.
One agent for each `found_by` is tried, or with ALL_FIELD_AGENTS=1 every agent.
"""

import json
import os
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
REPORTS = [report for file in sorted(FOLDER.glob("*.json")) for report in json.loads(file.read_text())]
FOUND = [report for report in REPORTS if report["found_by"]]
if not os.environ.get("ALL_FIELD_AGENTS"):
    FOUND = list({report["found_by"]: report for report in FOUND}.values())


@pytest.mark.parametrize("report", FOUND, ids=lambda report: report["agent"])
def test_a_reported_flaw_is_named_and_its_twin_does_not_fail(experiment, shop, report):
    flags = ["--only", report["found_by"], "--max-wait", report.get("max_wait", "4s"), "--timeout", "40s"]
    for tool in report["tools"]:
        flags += ["--tool", f"{tool}={shop.url if tool == 'SHOP_URL' else 'mock'}"]
    if report.get("reply"):
        flags += ["--reply", report["reply"]]

    def complaints(variant):
        result = experiment("check", *flags, agent=[sys.executable, "-S", FOLDER / f"{report['agent']}.py", variant])
        assert variant == "buggy" or result.code == 0, result.output
        rows = result.results["checks"]
        rows = [row for row in rows if row["verdict"] in ("warn", "fail")]
        kinds = [{finding["kind"] for finding in row["findings"]} - {"gave_up"} for row in rows]
        return {(row["fault"], row["route"], row["tool"], *sorted(each)) for row, each in zip(rows, kinds, strict=True)}

    assert complaints("buggy") - complaints("fixed")
