#!/usr/bin/env bash
# Builds the Dockerfile with no container engine and no registry, and makes the image serve a request.
# Needs root on Debian, with buildah, debootstrap and curl. The base images are a minimal Debian,
# and the same with a C compiler and this machine's Rust toolchain.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
server=
finish() {
    [ -z "$server" ] || { kill "$server"; wait; } || true
    rm -rf --one-file-system "$work"
}
trap finish EXIT
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)

make_image() {
    local container
    container=$("${buildah[@]}" from scratch)
    "${buildah[@]}" add --quiet "$container" "$work/rootfs" / >/dev/null
    "${buildah[@]}" config --env PATH=/opt/rust/bin:/usr/local/bin:/usr/bin:/bin "$container"
    "${buildah[@]}" commit --quiet --rm "$container" "$1"
}

debootstrap --variant=minbase bookworm "$work/rootfs" >"$work/debootstrap.log"
make_image runtime-base
chroot "$work/rootfs" apt-get install -qq --no-install-recommends gcc libc6-dev >/dev/null 2>&1
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$work/rootfs/etc/ssl/certs/ca-certificates.crt"
mkdir "$work/rootfs/opt/rust"
cp -r "$(rustc --print sysroot)"/{bin,lib} "$work/rootfs/opt/rust"
make_image build-base

"${buildah[@]}" bud --pull-never --tag toxiagent \
    --build-arg BUILD_IMAGE=localhost/build-base --build-arg RUNTIME_IMAGE=localhost/runtime-base .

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
