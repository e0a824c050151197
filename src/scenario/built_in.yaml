- name: api_latency_spike
  description: 70% of requests are delayed by 8 s
  severity: medium
  toxics: [{type: latency, toxicity: 0.7, attributes: {latency: 8s}}]

- name: partial_outage
  description: Half of all requests get 503
  severity: high
  toxics: [{type: error, toxicity: 0.5}]

- name: full_outage
  description: Every request gets 503
  severity: critical
  toxics: [{type: error}]

- name: token_exhaustion
  description: 80% of requests get 429
  severity: high
  toxics: [{type: error, toxicity: 0.8, attributes: {kind: rate_limit}}]

- name: hallucination_spike
  description: 30% of replies are hallucinated
  severity: high
  toxics: [{type: hallucination, toxicity: 0.3}]

- name: context_overflow
  description: Prompts over 256 tokens are refused
  severity: medium
  toxics: [{type: usage_limit, match: {operation: chat}, attributes: {context_tokens: 256}}]

- name: chaos_testing
  description: 20% of requests get 503
  severity: low
  toxics: [{type: error, toxicity: 0.2}]

- name: chaos_aggressive
  description: Every request is delayed by 1 s, and half get 503
  severity: critical
  toxics:
    - {type: latency, stream: upstream, attributes: {latency: 1s}}
    - {type: error, toxicity: 0.5}

- name: chaos_production
  description: 5% of requests get 503, health checks aside, until fewer than 90% of calls succeed
  severity: low
  toxics:
    - type: error
      toxicity: 0.05
      except: &health {path: ["*/health*", "*/ready", "*/readyz", "*/readiness", "*/live", "*/livez", "*/liveness", "*/ping"]}
  slos: [{name: chaos_production, except: *health, per: call, objective: 0.9, window: 10m, on_exhausted: stop_chaos}]

- name: chaos_latency
  description: Every request is delayed by 2 s
  severity: low
  toxics: [{type: latency, attributes: {latency: 2s}}]
