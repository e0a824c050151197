#!/usr/bin/env bash
# Installs the programs that the tests drive, if any is missing. Arguments name others, as PROGRAM:PACKAGE.
set -euo pipefail

packages=()
[ $# -gt 0 ] || set -- npm:npm redis-server:redis-server redis-cli:redis-tools promtool:prometheus curl:curl h2load:nghttp2-client chromium:chromium shellcheck:shellcheck
for need in "$@"; do
    [ "$need" = chromium:chromium ] && command -v "${CHROMIUM:-google-chrome}" >/dev/null && continue
    PATH=$PATH:/usr/sbin command -v "${need%:*}" >/dev/null || packages+=("${need#*:}")
done
[ ${#packages[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "The tests need these packages: ${packages[*]}" >&2
    exit 1
fi
echo "Installing ${packages[*]}, which the tests need."
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --no-install-recommends "${packages[@]}"
