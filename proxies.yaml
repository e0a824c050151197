# `toxiagent serve` reads this file, and reloads it when it changes.
# Switch a toxic on with `enabled: true`, with `toxiagent toxic on NAME`, or through the admin API.

# seed: 42                # the same seed gives the same faults

proxies:
  - name: openai
    listen: 127.0.0.1:8080
    upstream: mock        # needs no key; for real traffic, https://api.openai.com
    toxics:
      - name: rate_limit
        type: error
        enabled: false
        attributes: {kind: rate_limit, retry_after: 1s}

      - name: latency
        type: latency
        enabled: false
        attributes: {latency: 2s, jitter: 500ms}

      - name: timeout
        type: timeout
        enabled: false
        attributes: {timeout: 30s}

      - name: malformed_json
        type: malformed_json
        enabled: false
        attributes: {mode: truncated}

      - name: truncate_context
        type: truncate_context
        enabled: false
        attributes: {keep: 50%}

      - name: hallucination
        type: hallucination
        enabled: false
        attributes: {mode: wrong_value}

slos:
  - {name: chat, match: {operation: chat}, objective: 95%, window: 1h}
