# Codex with its own provider and URL. It tries a WebSocket first, and falls back to HTTP on a 426.
CODEX_HOME=$(mktemp -d "$HOME/codex0XXXXXX")
export CODEX_HOME CODEX_API_KEY="$OPENAI_API_KEY"
unset OPENAI_BASE_URL
exec codex exec --skip-git-repo-check --sandbox read-only --model gpt-5 \
    -c check_for_update_on_startup=false -c web_search=disabled \
    -c analytics.enabled=false -c feedback.enabled=false -c features.plugins=false -c features.apps=false \
    "What does order 4417 cost?"
