#!/usr/bin/env bash
# Packs the npm packages into the folder OUT. It publishes nothing.
#
#   npm/pack.sh OUT BINARY [PLATFORM]    the package that holds BINARY, for a platform such as linux-x64
#   npm/pack.sh OUT                      then the package `toxiagent`, which needs `npm ci` in npm/
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name the folder to pack into}"
out=$(cd "$1" && pwd)
version=$(sed -n '1,/^version/s/^version = "\(.*\)"/\1/p' "$source/../Cargo.toml")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$source/../LICENSE" "$stage"

if [ $# -gt 1 ]; then
    platform=${3:-$(node --print 'process.platform + "-" + process.arch')}
    install -m 755 "$2" "$stage/toxiagent"
    cat >"$stage/package.json" <<JSON
{
  "name": "toxiagent-$platform",
  "version": "$version",
  "description": "The toxiagent binary for $platform. Install the package toxiagent, which depends on this one",
  "license": "MIT",
  "os": ["${platform%-*}"],
  "cpu": ["${platform#*-}"],
  "preferUnplugged": true
}
JSON
    cd "$stage"
else
    "$source/node_modules/.bin/tsc" --project "$source" --outDir "$stage/dist"
    cp "$source/package.json" "$source/README.md" "$stage"
    cd "$stage"
    # It depends on those platforms' packages that are in OUT. To name another would have npm ask a registry for it,
    # and `npm ci` refuse a lock file that lacks it.
    for package in "$out"/toxiagent-*-*-"$version".tgz; do
        [ -f "$package" ] || { echo "error: pack a platform's package into $out first" >&2; exit 1; }
        npm pkg set "optionalDependencies.$(basename "$package" "-$version.tgz")=$version"
    done
    npm pkg set "version=$version"
    npm pkg delete devDependencies private
fi
npm pack --silent --pack-destination "$out"
