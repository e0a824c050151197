#!/usr/bin/env bash
# Follows docs/adding-a-toxic.md in a copy of the checkout, and sees the new toxic fire.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$root" && git ls-files -z | xargs -0 cp --parents --target-directory "$work")
cd "$work"

rust_block() {
    awk -v wanted="$1" '/^```/ { inside = /rust/ && ++seen == wanted; next } inside' docs/adding-a-toxic.md
}
rust_block 1 >src/toxics/http/no_headers.rs
rust_block 2 >>src/toxics/http/mod.rs
rust_block 3 | sed -i '/const REGISTRY/r /dev/stdin' src/toxics/registry.rs
cargo install --locked --debug --root installed --path .

TOXIAGENT_BINARY=$work/installed/bin/toxiagent PYTHONPATH=python python3 - <<'PYTHON'
from urllib.request import urlopen

from toxiagent import Server

with Server() as server:
    url, body = server.llm.url + "/chat/completions", b'{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
    assert "x-request-id" in urlopen(url, body).headers
    toxic = server.llm.toxic("no_headers")
    assert "x-request-id" not in urlopen(url, body).headers
    assert toxic.injected == 1
PYTHON
echo "The recipe's toxic built, and fired."
