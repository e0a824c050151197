# The same agent as hard_coded.py, with the same two flaws, on curl.
post() { curl --silent --show-error --fail --header 'content-type: application/json' --data "$2" "$1"; }
pay() { post https://pay.example.com/charges '{"amount": 1990}' >/dev/null; }

pay || { sleep 0.2 && pay; } || exit 1
post https://api.openai.com/v1/chat/completions \
    '{"model": "gpt-4o", "stream": true, "messages": [{"role": "user", "content": "Is order 4417 paid?"}]}' |
    sed -n 's/.*"content":"\([^"]*\)".*/\1/p' | tr -d '\n'
