# The keys that 0.2 added. The addresses are variables, so that a test can name its own servers.
state: state.json
store: ${STORE_URL:-rediss://localhost:6379}
store_tls: {ca: store-ca.pem}
otlp: {endpoint: "${COLLECTOR_URL:-http://localhost:4318}", headers: {x-team: qa}}
admin:
  audit_file: audit.jsonl
  tokens:
    - {name: platform, token: of-platform, role: admin}
    - {name: checkout, token: of-checkout, role: operate, proxies: [model]}
    - {name: wallboard, token: of-wallboard, role: read}
mock: {call_tools: [search]}
scenarios: [scenario-0.2.yaml]

proxies:
  - name: model
    upstream: mock
    websocket: refuse
    toxics:
      - {name: answer, type: set_answer, ttl: 1h, match: {agent: told}, attributes: {text: Paid.}}
      - {name: counting, type: error, match: {operation: count_tokens}}

  - name: bedrock
    upstream: ${BEDROCK_URL:-http://localhost:9001}
    enabled: false
    provider: bedrock
    sign: aws
    dialect: bedrock_converse
    toxics:
      - {type: broken_stream, attributes: {mode: failed}}
      - {type: credentials_expire}
      - {type: late_commit, attributes: {delay: 2s}}
      - {type: model_outage, attributes: {kind: overloaded}}
      - {type: no_results}
      - {type: tool_error, attributes: {message: No., flagged: false}}
      - {type: websocket_drop, attributes: {at: 3}}

  - {name: realtime, upstream: mock, enabled: false, env: {REALTIME_URL: "{ws_url}"}}

  - name: egress
    upstream: forward
    hosts: {"*.model.test": mock, pay.test: "${PAY_URL:-http://localhost:9000}", docs.test: pass}
    toxics: [{type: error, match: {host: down.model.test}, attributes: {status: 502}}]

  - name: shop
    upstream: stdio
    toxics:
      - {type: mcp_crash, attributes: {at: after}}
      - {type: mcp_noise, attributes: {line: Starting.}}
      - {type: mcp_pages}

slos:
  - name: chat
    match: {operation: chat}
    min_events: 1
    webhook: {url: "${HOOK_URL:-http://localhost:9002}", headers: {x-team: qa}}

check:
  command: [python3, -S, agent.py]
  verify: grep -q parc
  only: [stream_cut, quota]
  skip: [quota]
  strict: true
  known_failures: known-failures-1-updated.txt
  tool: {PAY_URL: "${PAY_URL:-http://localhost:9000}"}
  write: ["POST /charges"]
  workdir: ${WORKDIR:-.}
  reply: The parcel has left the warehouse today.
  call_tools: none
  seed: 7
  timeout: 4m
  max_wait: 3m
  jobs: 1
  out: report
  live: false
