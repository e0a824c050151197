# Makes base images with no registry: a minimal Debian, the same with Python, and the same with a C compiler and this
# machine's Rust toolchain. The caller sets `work`, and needs root on Debian with buildah and debootstrap.
# shellcheck disable=SC2154
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)

# The arguments after the image's name are flags for `buildah config`.
make_image() {
    local name=$1 container
    shift
    container=$("${buildah[@]}" from scratch)
    "${buildah[@]}" add --quiet "$container" "$work/rootfs" / >/dev/null
    "${buildah[@]}" config --env PATH=/opt/rust/bin:/opt/python/bin:/usr/local/bin:/usr/bin:/bin "$@" "$container"
    "${buildah[@]}" commit --quiet --rm "$container" "$name" >/dev/null
}

add_packages() {
    chroot "$work/rootfs" apt-get install -qq --no-install-recommends "$@" >/dev/null 2>&1
}

make_runtime_base() {
    debootstrap --variant=minbase bookworm "$work/rootfs" >"$work/debootstrap.log"
    make_image runtime-base
}

add_certificates() {
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$work/rootfs/etc/ssl/certs/ca-certificates.crt"
}

make_python_base() {
    add_packages python3-venv
    add_certificates
    chroot "$work/rootfs" /usr/bin/python3 -m venv /opt/python
    make_image python-base --env PIP_CERT=/etc/ssl/certs/ca-certificates.crt
}

make_build_base() {
    add_packages gcc libc6-dev
    add_certificates
    mkdir "$work/rootfs/opt/rust"
    cp -r "$(rustc --print sysroot)"/{bin,lib} "$work/rootfs/opt/rust"
    make_image build-base "$@"
}

build_toxiagent() {
    "${buildah[@]}" bud --pull-never --tag "$1" \
        --build-arg BUILD_IMAGE=localhost/build-base --build-arg RUNTIME_IMAGE=localhost/runtime-base .
}
