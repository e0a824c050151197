#!/usr/bin/env bash
# Packs BINARY, which was built for this machine, as a release's archive and its digest in the folder OUT.
# The action downloads them by these names.
set -euo pipefail
binary=${1:?usage: deploy/archive.sh BINARY OUT}
out=${2:?usage: deploy/archive.sh BINARY OUT}

version=$("$binary" --version)
archive=toxiagent-v${version#toxiagent }-$(uname -s)-$(uname -m).tar.gz
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
install -m 755 "$binary" "$stage/toxiagent"
cp "$(dirname "$0")/../LICENSE" "$stage"

mkdir -p "$out"
tar -czf "$out/$archive" -C "$stage" LICENSE toxiagent
cd "$out"
openssl dgst -sha256 -r "$archive" >"$archive.sha256"
