#!/usr/bin/env bash
# Brings compose.yaml up on Podman's Docker API, in network and mount namespaces of its own, and breaks its agent.
# Needs root on Debian, a debug build, and Docker Compose 2 or later as `docker-compose`, or in COMPOSE.
set -euo pipefail
cd "$(dirname "$0")/../.."
compose=("${COMPOSE:-docker-compose}" --project-name toxiagent)

# No registry can be reached inside, so the images are built first, under the names that compose would give them.
build_images() {
    source tests/deploy/bases.sh
    make_runtime_base
    make_python_base
    # `make test-image` builds the optimised binary, which takes several times as long.
    make_build_base --env CARGO_PROFILE_RELEASE_OPT_LEVEL=0 --env CARGO_PROFILE_RELEASE_LTO=off
    build_toxiagent docker.io/library/toxiagent-toxiagent
    "${buildah[@]}" bud --pull-never --tag docker.io/library/toxiagent-agent \
        --build-arg PYTHON_IMAGE=localhost/python-base examples
}

start_engine() {
    export CONTAINERS_STORAGE_CONF=$work/storage.conf CONTAINERS_CONF=$work/containers.conf
    export DOCKER_HOST=unix://$work/engine.sock
    cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "vfs"
graphroot = "$work/storage"
runroot = "$work/run"
END
    # crun refuses a machine that has both versions of cgroups.
    cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$work/engine"
[network]
network_backend = "netavark"
network_config_dir = "$work/networks"
END
    ip link set lo up
    podman system service --time 0 "$DOCKER_HOST" 2>"$work/engine.log" &
    helpers+=($!)
    eventually "the engine" test -S "$work/engine.sock"
    # Without systemd, nothing else runs the health check that the agent waits for.
    while sleep 1; do podman healthcheck run toxiagent-toxiagent-1 &>/dev/null || true; done &
    helpers+=($!)
}

eventually() {
    local what=$1
    shift
    for _ in $(seq 120); do
        "$@" && return
        sleep 0.5
    done
    "${compose[@]}" logs >&2
    echo "Never happened: $what" >&2
    return 1
}

agent_said() { grep --quiet "$1" <<<"$("${compose[@]}" logs agent)"; }
# This is Docker's default. Podman's Docker API has none, and would kill at once.
stop() { "${compose[@]}" stop --timeout 10 "$@"; }
admin() { curl --silent --show-error --fail "127.0.0.1:8474$1" "${@:2}"; }
admin_shows() { grep --quiet --extended-regexp "$2" <<<"$(admin "$1")"; }
switch() { admin /proxies/openai/toxics/rate_limit --request PATCH --data "{\"enabled\": $1}" >/dev/null; }

try_the_stack() {
    "${compose[@]}" up --detach --no-build
    eventually "an answer" agent_said 'You asked'
    admin_shows /slos/chat '"budget_remaining":1.0'

    switch true
    eventually "the agent's 429" agent_said 429
    admin_shows /journal '"status":429'
    admin_shows /slos/chat '"budget_remaining":-'
    switch false

    # The config is mounted, so an edit of it needs no rebuild.
    sed --in-place 's/objective: 95%/objective: 90%/' "$work/project/proxies.yaml"
    eventually "the reload" admin_shows /slos/chat '"objective":0.9,'

    # The agent that asks by itself is stopped, so that each trial has only the command's requests.
    stop agent
    "$binary" check --attach 127.0.0.1:8474 --only rate_limit,server_error --out "$work/check" -- \
        "${compose[@]}" run --rm --no-deps --no-TTY --entrypoint python agent /ask.py
    grep --quiet '"verdict": "pass"' "$work/check/results.json"

    stop
    for service in toxiagent agent; do
        code=$(podman container inspect --format '{{.State.ExitCode}}' "toxiagent-$service-1")
        if [ "$code" != 0 ]; then
            "${compose[@]}" logs "$service" >&2
            echo "$service stopped with exit code $code." >&2
            return 1
        fi
    done
    echo "compose.yaml ran on Podman $(podman version --format '{{.Version}}'), and stopped with exit code 0."
}

if [ $# -eq 0 ]; then
    work=$(mktemp -d)
    trap 'rm -rf --one-file-system "$work"' EXIT
    build_images
    unshare --net --mount "$PWD/tests/deploy/compose.sh" "$work"
    exit
fi

work=$1
binary=$PWD/target/debug/toxiagent
helpers=()
trap '"${compose[@]}" down --timeout 1 &>/dev/null || true; kill "${helpers[@]}"' EXIT
# The test edits the config, so compose gets a copy of the project's files.
mkdir -p "$work/project/examples"
cp compose.yaml proxies.yaml "$work/project"
cd "$work/project"
start_engine
try_the_stack
