# More keys of the `check` section, in a file that has nothing else.
check:
  only: lost_reply
  upstream: ${MODEL_URL:-http://localhost:9001}
  provider: openai
  record: recorded.jsonl
  intercept: true
  tool_host: ["pay.test=${PAY_URL:-http://localhost:9000}"]
  pass_host: [docs.test]
