#!/usr/bin/env bash
# Builds the Dockerfile with no container engine and no registry, and makes the image serve a request.
# Needs root on Debian, with buildah, debootstrap and curl.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
server=
finish() {
    [ -z "$server" ] || { kill "$server"; wait; } || true
    rm -rf --one-file-system "$work"
}
trap finish EXIT
source tests/deploy/bases.sh
make_runtime_base
make_build_base
build_toxiagent toxiagent

container=$("${buildah[@]}" from --pull-never toxiagent)
inside=("${buildah[@]}" run "$container" --)
[ "$("${inside[@]}" id -u)" = 10001 ]
"${inside[@]}" test -s /etc/ssl/certs/ca-certificates.crt -a -w /app
# Ending buildah would leave the server running, so the server's own process id is taken.
"${inside[@]}" sh -c 'echo $$; exec toxiagent serve --listen 127.0.0.1:0 --admin 127.0.0.1:0' >"$work/banner" &
timeout 30 bash -c "until grep -q 'admin API' '$work/banner'; do sleep 0.1; done"
server=$(head -n 1 "$work/banner")
curl --silent --fail "$(sed -n 's/^export OPENAI_BASE_URL=//p' "$work/banner")/chat/completions" \
    --data '{"model": "m", "messages": [{"role": "user", "content": "Hello"}]}' | grep 'You asked'
"${inside[@]}" toxiagent status --health --admin "$(sed -n 's/^.*admin API: //p' "$work/banner")"
echo "The image built, and served a request as a user who is not root."
