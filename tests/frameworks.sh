#!/usr/bin/env bash
# Runs agents on heavy frameworks against the mock, through one injected 503, and then against a stub that answers only
# the provider's real paths. They run in a network namespace, so this needs Linux.
set -euo pipefail
cd "$(dirname "$0")/.."
environments=${FRAMEWORK_ENVIRONMENTS:-target/frameworks}
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT

install() {
    local environment=$environments/$1
    shift
    [ -d "$environment" ] || python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# The command gets none of the user's keys or settings, and can reach only the stubs.
isolated() {
    env --ignore-environment PATH="$PATH" HOME="$home" LANG=C.UTF-8 \
        ANONYMIZED_TELEMETRY=false LANGSMITH_TRACING=false CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
        unshare --net --map-root-user python3 tests/support/isolated.py python3 tests/support/strict.py "$@"
}

# Runs a script in an environment, with the flags that follow, and checks that it printed the answer.
run() {
    local environment=$environments/$1 script=$2
    shift 2
    isolated target/debug/toxiagent run "$@" --out "$environment/results" -- "$environment/bin/python" "$script" |
        tee "$home/output"
    grep -q 'has shipped' "$environment/results/logs/run-1.log"
}

# Checks that a script reaches the mock, and that all its requests to a provider's stub are for one target.
try() {
    local name=$1 script=$2 provider=$3 target=$4 stub
    run "$name" "$script" --toxic outage:when.first=1
    stub=$(PYTHONPATH=tests/support python3 -c "import strict; print(strict.url_of('$provider'))")
    run "$name" "$script" --toxic latency:latency=1ms --upstream "$stub" --provider "$provider"
    diff <(echo "The stub of $provider got POST $target") <(grep '^The stub of' "$home/output" | sort --unique)
}

try_example() {
    local name=$1 environment=$environments/$1 script=examples/frameworks/$1_agent.py
    shift
    install "$name" mypy "$@"
    "$environment/bin/mypy" --cache-dir "$environment/cache" "$script"
    try "$name" "$script" openai /v1/chat/completions
}

try_example langchain langchain==1.7.1 langchain-openai==1.8.11
try_example crewai crewai==1.15.44
try_example autogen autogen-agentchat==0.7.5 'autogen-ext[openai]==0.7.5'

install claude claude-agent-sdk==0.2.205
try claude tests/sdk/clients/claude_agent.py anthropic '/v1/messages?beta=true'
