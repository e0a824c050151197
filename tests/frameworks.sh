#!/usr/bin/env bash
# Runs the examples on heavy frameworks against the mock, through one injected 503.
set -euo pipefail
cd "$(dirname "$0")/.."
environments=${FRAMEWORK_ENVIRONMENTS:-target/frameworks}
export ANONYMIZED_TELEMETRY=false LANGSMITH_TRACING=false

try() {
    local name=$1 environment=$environments/$1
    shift
    [ -d "$environment" ] || python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check mypy "$@"
    "$environment/bin/mypy" --cache-dir "$environment/cache" "examples/frameworks/${name}_agent.py"
    target/debug/toxiagent run --toxic outage:when.first=1 --out "$environment/results" -- \
        "$environment/bin/python" "examples/frameworks/${name}_agent.py"
    grep -q 'has shipped' "$environment/results/logs/run-1.log"
}

try langchain langchain==1.7.1 langchain-openai==1.8.11
try crewai crewai==1.15.44
try autogen autogen-agentchat==0.7.5 'autogen-ext[openai]==0.7.5'
