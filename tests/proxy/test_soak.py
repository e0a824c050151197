import subprocess
import sys

from harness import ROOT


def test_a_short_soak():
    command = [sys.executable, ROOT / "bench/soak.py", "--seconds", "20", "--profile", "debug"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout + result.stderr
