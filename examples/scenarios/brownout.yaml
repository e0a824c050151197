name: brownout
description: Half of all model calls fail for a while
severity: high
phases:
  - {name: baseline, duration: 5s}
  - name: outage
    duration: 15s
    toxics: [{type: error, toxicity: 50%, match: {operation: chat}}]
  - {name: recovery, duration: 10s}
slos:
  - {name: attempts, objective: 90%, window: 8s, min_events: 3}
  - {name: calls, per: call, objective: 90%, window: 8s, min_events: 3}
expect: {call_success: ">= 0.75", latency_p95: "<= 10s", mttr: "<= 5s"}
abort_if: {task_success: "<= 0.2"}
