# Every key of the config format as version 0.1 has it. Later versions must load this file unchanged.
seed: 42
admin: {listen: 127.0.0.1:8474, token: "${TOKEN:-example}", open: false, hosts: [chaos.example.com]}
chaos: {enabled: true, level: 1.0}
agent_header: x-agent-id
journal: {size: 100, file: journal.jsonl, bodies: true, body_size: 4KiB}
prices: {"gpt-*": {input: 2.5, output: 10}}
findings: {deep: true, retry_window: 15s, retry_tolerance: 100ms, storm_attempts: 10, storm_window: 2s, hang: 30s, max_wait: 2m, pauseless_retries: 3, shortest_pause: 25ms, loop_calls: 10}
scenarios: [{name: own, toxics: [{type: one_of, attributes: {toxics: [{type: outage}, {type: mcp_fault}, {type: bad_completion}, {type: bad_tool_call}]}}]}]
limits:
  held: 512MiB
  calls: 20000
  body: 64MiB
  event: 16MiB
  head: 256KiB
  headers: 256
  delayed: 16MiB
  label_values: 500
  fingerprints: 100000
  connect_timeout: 10s
  head_timeout: 20s
  idle_timeout: 5m
  pool_timeout: 30s
  drain_timeout: 5s
mock:
  first_token: 200ms
  tokens_per_second: 50
  replies:
    - {match: {body: weather}, text: Looking., tool_calls: [{name: weather, arguments: {city: Oslo}}]}
    - {match: {path: /charges}, status: 201, json: {id: 1}, headers: {x-trace: a}}

proxies:
  - name: openai
    listen: 127.0.0.1:8080
    upstream: https://api.openai.com
    upstream_tls: {insecure: true}
    upstream_protocol: http1
    dialect: openai_chat
    routes:
      - {name: health, match: {path: /health*}, exempt: true, upstream: mock, dialect: json}
    toxics:
      - name: storm
        type: error
        stream: downstream
        toxicity: 0.3
        enabled: true
        match: {proxy: open*, route: "*", operation: [chat, http], method: POST, path: /v1/*, agent: a, model: gpt-*}
        except: {header: {x-team: qa}, query: {debug: 1}, streaming: true, body: "ping$"}
        when: {after: 1, first: 9, every: 2, nth: [2, 4], start: 1s, duration: 30s, repeat: 5m}
        attributes: {kind: rate_limit, status: 429, retry_after: 2s, retry_after_format: ms, message: No., forward: true}
      - type: error
        when: {max_hits: 10, max_active: 2, cooldown: 5s, draw: content}
        attributes: {body: {a: 1}, headers: {x-should-retry: false}}
      - type: latency
        attributes: {latency: 100, jitter: 1s, distribution: normal, max: 5s, spike_rate: 5%, spike_factor: 3, growth: 1.1}
      - {type: broken_stream, attributes: {mode: any, at: 3, kind: quota, duration: 1s}}
      - {type: slow_stream, attributes: {first_token: 1s, tokens_per_second: 5}}
      - {type: odd_stream, attributes: {mode: crlf}}
      - {type: corrupt_context, attributes: {mode: overflow, tokens: 10}}
      - {type: bad_tool_result, attributes: {mode: timeout}}
      - {type: shared_state, attributes: {mode: lost_write}}
      - {type: usage_limit, attributes: {requests: 1, tokens: 2, cost: 0.5, concurrent: 3, context_tokens: 4, per: 1m, by: agent}}
      - type: patch
        attributes: {status: 500, set_headers: {a: b}, remove_headers: [c], merge: {d: 1}, replace: {regex: e, text: f}}
      - {type: malformed_json, attributes: {mode: missing_field, path: $.usage}}
      - {type: truncate_context, attributes: {keep: 50%, from: middle, keep_system: false}}
      - {type: truncate_context, attributes: {max_tokens: 100}}
      - {type: hallucination, match: {tool: pay}, attributes: {mode: fabricate, path: $.note, text: Paid., severity: 1}}

  - name: payments
    listen: 127.0.0.1:8443
    tls: auto
    upstream: ${PAYMENTS_URL:-http://127.0.0.1:9000}
    env: {PAYMENTS_URL: "{url}"}
    routes:
      - {name: charge, match: {method: POST, path: /charges}, idempotent: false}

  - {name: replay, upstream: "cassette://cassette-1.jsonl", record: copy.jsonl}

  - name: redis
    listen: 127.0.0.1:26379
    upstream: 127.0.0.1:6379
    enabled: false
    toxics:
      - {type: bandwidth, attributes: {rate: 10}}
      - {type: limit_data, attributes: {bytes: 100}}
      - {type: limit_time, attributes: {time: 2s}}
      - {type: noop}
      - {type: packet_loss, attributes: {loss_rate: 0.1, correlation: 0.2}}
      - {type: reset_peer, stream: upstream, attributes: {timeout: 10}}
      - {type: slicer, attributes: {average_size: 10, size_variation: 2, delay: 100}}
      - {type: slow_close, attributes: {delay: 10}}
      - {type: timeout, attributes: {timeout: 10}}

slos:
  - {name: fast, indicator: latency, threshold: 2s, per: call, on_exhausted: open_circuit, cooldown: 5s, probes: 2, webhook: "http://127.0.0.1:1/hook"}
  - name: chat
    match: {operation: chat}
    except: {route: health}
    indicator: success
    objective: 0.95
    per: attempt
    window: 1h
    min_events: 10
    alerts: [{severity: critical, factor: 10, long: 5m, short: 1m}]
