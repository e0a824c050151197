#!/usr/bin/env bash
# The action's first step: downloads a released binary, checks its digest, and puts it on the job's PATH.
set -euo pipefail

fail() {
    echo "::error title=toxiagent::$1"
    exit 2
}

own_version=$(sed -n '1,/^version/s/^version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
version=${INPUT_VERSION:-$own_version}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || fail "the input version must look like $own_version"

platform=$(uname -s)-$(uname -m)
case $platform in
    Linux-x86_64 | Linux-aarch64 | Darwin-x86_64 | Darwin-arm64) ;;
    *) fail "there is no binary for $platform: use a Linux or macOS runner" ;;
esac

# An action that is used from a local path has no repository of its own.
repository=${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}
releases=${INPUT_RELEASES_URL:-$GITHUB_SERVER_URL/$repository/releases/download}
archive=toxiagent-v$version-$platform.tar.gz
folder=$(mktemp -d "$RUNNER_TEMP/toxiagent.XXXXXX")
cd "$folder"
for file in "$archive" "$archive.sha256"; do
    curl --fail --silent --show-error --location --retry 3 --max-time 120 --output "$file" \
        --url "${releases%/}/v$version/$file" ||
        fail "cannot download $file: check that version $version is released, and is not a draft"
done
[ "$(openssl dgst -sha256 -r "$archive" | cut -c 1-64)" = "$(cut -c 1-64 "$archive.sha256")" ] ||
    fail "$archive does not match its SHA-256 digest"

mkdir bin
tar -xzf "$archive" -C bin toxiagent
bin/toxiagent --version
echo "$folder/bin" >>"$GITHUB_PATH"
