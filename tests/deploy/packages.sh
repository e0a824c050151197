#!/usr/bin/env bash
# Installs the wheel, the npm packages, the crate and the git repository outside the checkout, and runs each.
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
builder/bin/pip install --quiet uv
"$root/npm/pack.sh" dist wheel/bin/toxiagent
"$root/npm/pack.sh" dist

# A TypeScript team's project, on a PATH that has no Rust.
(
    path=$(tr : '\n' <<<"$PATH" | while read -r folder; do [ -e "$folder/cargo" ] || echo "$folder"; done | paste -sd :)
    export PATH=$path NO_COLOR=1
    if command -v cargo || command -v rustc; then
        exit 1
    fi
    pinned() {
        node --print "const p = require('$root/$1/package.json'); '$2@' + {...p.dependencies, ...p.devDependencies}['$2']"
    }
    # The flawed agent has to fail for its flaw, and the careful one has to pass.
    judge() {
        local code=0
        "$@" check --only stream_cut,rate_limit -- node agent.mjs >flawed.log || code=$?
        [ "$code" = 1 ]
        grep '^FAIL  *stream_cut .* printed a cut answer' flawed.log
        "$@" check --only stream_cut,rate_limit -- node agent.mjs --careful | grep '^PASS  *rate_limit'
    }

    cp -R "$root/tests/npm/project" project
    cd project
    echo '{"type": "module"}' >package.json
    mkdir vendor
    cp "$work"/dist/*.tgz vendor
    npm install --no-audit --no-fund --save-dev ./vendor/toxiagent-*.tgz \
        "$(pinned npm vitest)" "$(pinned tests/sdk ai)" "$(pinned tests/sdk @ai-sdk/openai)"
    npm ci --no-audit --no-fund
    judge npx --no toxiagent
    judge "$work/builder/bin/uvx" --cache-dir "$work/uv" --from "$work"/dist/*.whl toxiagent
    cp sound.vitest.ts beside.vitest.ts
    npx --no vitest run sound beside
)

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
