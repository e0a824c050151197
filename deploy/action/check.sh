#!/usr/bin/env bash
# The action's second step: runs the check, writes the step's summary, and exits as the check did.
set -euo pipefail

# GitHub drops a step's summary that is over 1 MiB.
MAX_SUMMARY_BYTES=1000000

words=(check --out "$INPUT_OUT")
list=$(mktemp "$RUNNER_TEMP/toxiagent.XXXXXX")

# Splits an input at spaces and line ends, as far as its quotes allow. Nothing in it is expanded.
add_words() {
    [[ $2 =~ [^[:space:]] ]] || return 0
    if ! xargs printf '%s\0' <<<"$2" >"$list"; then
        echo "::error title=toxiagent::the input $1 has a quote that is not closed"
        exit 2
    fi
    while IFS= read -r -d '' word; do
        words+=("$word")
    done <"$list"
}

add_words args "$INPUT_ARGS"
words+=(--)
add_words command "$INPUT_COMMAND"

# An earlier check's report must not pass for this one's.
rm -f -- "$INPUT_OUT/report.md"
code=0
toxiagent "${words[@]}" || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [ -d "$INPUT_OUT" ]; then
    echo "report=$(cd -- "$INPUT_OUT" && pwd)" >>"$GITHUB_OUTPUT"
fi
if [ -f "$INPUT_OUT/report.md" ]; then
    head -c "$MAX_SUMMARY_BYTES" <"$INPUT_OUT/report.md" >>"$GITHUB_STEP_SUMMARY"
else
    message="toxiagent exited $code before it had any results. The log of this step has the cause."
    echo "$message" >>"$GITHUB_STEP_SUMMARY"
    echo "::error title=toxiagent::$message"
fi
exit "$code"
