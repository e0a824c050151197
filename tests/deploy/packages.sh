#!/usr/bin/env bash
# Installs the wheel, the crate and the git repository outside the checkout, and runs `demo` and `serve` from each.
# They are debug builds in the checkout's target folder, which spares three builds of every dependency.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv builder
builder/bin/pip install --quiet maturin
(cd "$root" && "$work/builder/bin/maturin" build --profile dev --out "$work/dist")
python3 -m venv wheel
wheel/bin/pip install --quiet dist/*.whl pytest

cargo package --locked --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
tar -xzf "$CARGO_TARGET_DIR"/package/toxiagent-*.crate
cargo install --locked --debug --root crate --path toxiagent-*/
cargo install --locked --debug --root git --git "file://$root" toxiagent

cat >test_serve.py <<'PYTHON'
from urllib.request import urlopen

def test_serve(toxiagent):
    assert b"dashboard/main.js" in urlopen(toxiagent.url).read()
    assert urlopen(toxiagent.llm.url + "/models").status == 200
PYTHON
wheel/bin/pytest --quiet test_serve.py
for way in wheel crate git; do
    TOXIAGENT_BINARY=$work/$way/bin/toxiagent wheel/bin/pytest --quiet test_serve.py
    "$way/bin/toxiagent" demo | tail -n 3
done
