"""Builds a release binary with profile-guided optimisation, trained on the benchmark's loads.

It needs the `llvm-profdata` of the LLVM that `rustc -vV` names, on the PATH or in LLVM_PROFDATA.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import rig
from compare import EVENTS, Bench, Load

# It is a whole target folder, so that CARGO_TARGET_DIR can point the benchmarks at it.
OUT = rig.TARGET / "pgo"
TLS: dict[str, Any] = {"tls": {"cert": "localhost.pem", "key": "localhost-key.pem"}}
TOXICS: dict[str, Any] = {"toxics": [{"type": kind, "toxicity": 0.2} for kind in ["hallucination", "truncate_context"]]}


def build(flag: str) -> None:
    environment = os.environ | {"RUSTFLAGS": flag, "CARGO_TARGET_DIR": str(OUT)}
    command = ["cargo", "build", "--locked", "--release", "--bin", "toxiagent"]
    subprocess.run(command, cwd=Path(__file__).resolve().parents[1], env=environment, check=True)


def train(folder: Path) -> None:
    subprocess.run([OUT / "release/toxiagent", "certs", "--dir", folder], check=True, capture_output=True)
    with rig.origin(folder, "release", rig.free_port()) as origin:
        bench = Bench(folder, 1, origin.port)
        for keys, scheme in [({}, "http"), (TLS, "https"), (TOXICS, "http")]:
            with rig.toxiagent(folder, bench.upstream, dict(keys), profile="pgo/release") as proxy:
                for size, query in [(1000, ""), (100_000, ""), (1000, f"?events={EVENTS}")]:
                    bench.cost(proxy, Load(size, query, scheme=scheme))
                # The counts are written only when the program ends in good order.
                proxy.process.terminate()
                proxy.process.wait()


def main() -> None:
    profdata = os.environ.get("LLVM_PROFDATA") or shutil.which("llvm-profdata")
    if not profdata:
        raise SystemExit(__doc__)
    counts = OUT / "counts"
    merged = OUT / "merged.profdata"
    build(f"-Cprofile-generate={counts}")
    # The build's own scripts have written counts too.
    shutil.rmtree(counts, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        train(Path(name))
    subprocess.run([profdata, "merge", "--output", merged, counts], check=True)
    build(f"-Cprofile-use={merged}")
    shutil.copytree(rig.TARGET / "release/examples", OUT / "release/examples", dirs_exist_ok=True)
    print(OUT / "release/toxiagent")


if __name__ == "__main__":
    main()
