# Gemini CLI with no updates and no telemetry, and a home of its own for each trial.
HOME=$(mktemp -d "$HOME/gemini0XXXXXX")
mkdir "$HOME/.gemini"
cat >"$HOME/.gemini/settings.json" <<'END'
{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "telemetry": {"enabled": false},
  "tools": {"useRipgrep": false}
}
END
export GEMINI_CLI_NO_RELAUNCH=true
# A race at its start logs these lines in some runs only, which would turn its failure into a doubt now and then.
set -o pipefail
{
  gemini --skip-trust --model gemini-2.5-flash --prompt "What does order 4417 cost?" 2>&1 >&3 |
    sed --unbuffered '/^\[STARTUP\]/d' >&2
} 3>&1
