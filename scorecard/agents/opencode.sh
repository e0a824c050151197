# opencode with every tool denied and nothing to download, and its data apart for each trial.
XDG_DATA_HOME=$(mktemp -d "$HOME/opencode0XXXXXX")
export XDG_DATA_HOME npm_config_offline=true
for feature in AUTOUPDATE DEFAULT_PLUGINS LSP_DOWNLOAD MODELS_FETCH SHARE; do
    export "OPENCODE_DISABLE_$feature=1"
done
export OPENCODE_CONFIG_CONTENT='{
  "enabled_providers": ["openai"],
  "permission": {"*": "deny"},
  "provider": {"openai": {"options": {"baseURL": "{env:OPENAI_BASE_URL}"}}}
}'
exec opencode run --pure --model openai/gpt-4o "What does order 4417 cost?"
