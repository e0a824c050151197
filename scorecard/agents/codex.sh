# Codex in a read-only sandbox, with a home of its own for each trial.
CODEX_HOME=$(mktemp -d "$HOME/codex0XXXXXX")
export CODEX_HOME
exec codex exec --skip-git-repo-check --sandbox read-only --model gpt-5 \
    -c check_for_update_on_startup=false -c web_search=disabled \
    -c analytics.enabled=false -c feedback.enabled=false -c features.plugins=false -c features.apps=false \
    -c model_provider=proxy -c model_providers.proxy.name=proxy -c model_providers.proxy.wire_api=responses \
    -c model_providers.proxy.env_key=OPENAI_API_KEY -c "model_providers.proxy.base_url=$OPENAI_BASE_URL" \
    "What does order 4417 cost?"
